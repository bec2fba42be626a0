/* Private to the runner: runner.c drives a run, and runner_reports.c tells of it. */
#pragma once

#include "engine/run/capture.h"
#include "engine/run/disk_watch.h"
#include "engine/run/error_tail.h"
#include "engine/run/runner.h"
#include "engine/run/sequence.h"

/* What only the guard knows of the present run. */
typedef struct {
    Str ticket;
    int64_t claim_mib;
    int32_t sequence;               /* of the last numbered report */
    int64_t began, executing_since; /* epoch seconds */
    int64_t renewed_ms;             /* its credentials */
    GuardTerms terms;
    Allowance allowance;
    bool has_new_terms; /* that the supervisor has yet to be given */
    bool is_supervised; /* its program has been launched, and has not ended */
    bool has_started;   /* and the pool has been told */
    Usage earlier;      /* of its programs that have ended */
    RunReport ending;   /* as the program's end gave it */
    const char *advice;
    const char *wait; /* what the pool was last told that it waits for */
    bool has_steps;   /* of srun's, and has said so */
} RunWatch;

struct Runner {
    RunnerHost host;
    Supervisor *supervisor;
    RunSettings settings;
    Arena settings_arenas[2]; /* the one in force, and room for the next */
    int settings_index;
    bool has_new_execute;
    ProcessLimits own_limits;
    int null_fd;
    ErrorTail errors;
    Capture capture;
    RunSpace space;
    int64_t chore_ms; /* when to tidy up after the last run */

    bool busy;
    Run run;
    RunWatch watch;
    Sequence sequence;
    LaunchProgress launching;
    DiskWatch disk;
    Arena arena;    /* the run's */
    Buf attributes; /* for the next report */
    Buf lasting;
};

/* Of all the run's programs so far. */
Usage run_usage(const Runner *runner);

/* Makes the verdict the run's ending. */
void keep_verdict(Runner *runner, const Verdict *verdict);

void report_plain(Runner *runner, RunReportKind kind);
void report_start(Runner *runner); /* of the program, each time */
void report_event(Runner *runner, const GuardEvent *event);
void report_warning(Runner *runner, const char *topic, const char *text);
void report_wait(Runner *runner, const char *doing); /* NULL once it no longer waits */
void report_end(Runner *runner);
void report_lease(Runner *runner, bool confirms);
