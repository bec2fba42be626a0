/* What is amiss in a file that can be read all the same. This layer prints nothing itself. */
#pragma once

#include "base/error.h"

/* The program calls this once, before it reads any file of jobs. */
void warnings_go_to(void (*show)(const Error *warning));

void warning_give(const Error *warning);
