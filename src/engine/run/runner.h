/*
 * Carries out one RunOrder at a time in a guard's process, and tells of it in RunReports. Both
 * engines use it: a local slot and a Slurm task differ only in how orders and reports travel.
 * No call waits for a job's files, so any run can be stopped.
 */
#pragma once

#include "engine/engine.h"
#include "engine/live_page.h"
#include "engine/run/run.h"

typedef struct Runner Runner;

typedef struct {
    GuardSite site;
    LivePage *page;

    /* Must not call the runner. RUN_ALIVE comes before the program can start, and on an update. */
    void (*report)(void *context, const RunReport *report);

    /*
     * Optional: whether something outside ended the program that has just exited. If so, the run
     * ends as ENDED_BY_LOSS and nothing is delivered.
     */
    bool (*was_interrupted)(void *context);
    void *context;
} RunnerHost;

/* `settings` are from settings_encode. `host` is copied, and what it points to is borrowed. */
Runner *runner_new(const RunnerHost *host, Str settings, Error *err);
void runner_free(Runner *runner);

/* On failure the old settings stay. The meter is always the one that the runner began with. */
bool runner_configure(Runner *runner, Str settings, Error *err);

bool runner_is_busy(const Runner *runner);

/* Only when it is not busy. A run that cannot start may have ended by the time this returns. */
void runner_start(Runner *runner, const RunOrder *order);

/* These three pass over a run that is not the present one. */
void runner_update(Runner *runner, const RunOrder *order);
void runner_stop(Runner *runner, RunId run, StopManner manner);

enum { RUNNER_MAX_FDS = SUPERVISOR_MAX_FDS - 4 };

void runner_set_lease(Runner *runner, RunId run, LeaseOrder order);

/* Sends a RUN_LEASE now, if the present run has a lease. */
void runner_report_lease(Runner *runner);

/* As poll, and meanwhile it watches the job and reports. It may return with nothing ready. */
void runner_wait(Runner *runner, struct pollfd *fds, size_t fd_count, int timeout_ms);
