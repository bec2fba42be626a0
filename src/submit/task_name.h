/* Nextflow runs every task by a script of one name, and only the script's head tells them apart. */
#pragma once

#include "submit/draft.h"

/* If `path` is such a script, gives the job its process's PlimsollSizingGroup. */
void task_name_put(Draft *draft, const char *path);
