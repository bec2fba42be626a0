/* Following submitted jobs until none of them can go any further. */
#pragma once

#include "cli/submitting.h"

/* From now on, SIGINT and SIGTERM make batch_follow remove its jobs, rather than end the program.
 */
void batch_catch_interrupts(void);

/* Shows progress, then the summary. `*succeeded` is whether every job exited with 0. */
bool batch_follow(Client *client, const QueuedClusters *clusters, bool *succeeded, Error *err);
