/* Following submitted jobs until none of them can go any further. */
#pragma once

#include "cli/submitting.h"

/* From now on, SIGINT and SIGTERM do not end the program: they make it remove its jobs. */
void batch_catch_interrupts(void);

/* How many have come. */
int batch_interrupts(void);

/* Shows progress, then the summary. `*succeeded` is whether every job exited with 0. */
bool batch_follow(Client *client, const QueuedClusters *clusters, bool *succeeded, Error *err);

/* The same for the DAG in `path`. It has succeeded if its manager exits with 0. */
bool batch_follow_dag(Client *client, int32_t manager, const char *path, bool *succeeded,
                      Error *err);
