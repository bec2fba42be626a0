/* Following submitted jobs until none of them can go any further. */
#pragma once

#include "cli/progress.h"
#include "cli/submitting.h"

/* From now on, SIGINT and SIGTERM do not end the program: they make it remove its jobs. */
void batch_catch_interrupts(void);

/* How many have come. */
int batch_interrupts(void);

/* The signal that came last, or 0. */
int batch_interruption(void);

typedef struct {
    /* May be NULL. It is called at each refresh and before the summary; see progress_clear. */
    bool (*look)(void *context, const ProgressView *view, bool is_last, Error *err);
    void *context;
    const bool *has_had_enough; /* may be NULL; once it is true, the jobs are removed in silence */
    bool is_quiet;              /* no progress, and a summary only if a job could not finish */
    bool can_be_run_again;      /* by --failed */
} BatchWatcher;

/* Shows progress, then the summary. `*succeeded` is whether every job exited with 0. */
bool batch_follow(Client *client, const QueuedClusters *clusters, const BatchWatcher *watcher,
                  bool *succeeded, Error *err);

/* The same for the DAG in `path`. It has succeeded if its manager exits with 0. */
bool batch_follow_dag(Client *client, int32_t manager, const char *path, bool *succeeded,
                      Error *err);
