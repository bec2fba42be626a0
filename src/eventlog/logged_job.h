/* One job, as far as the events of a log tell. Start it zeroed but for its id. */
#pragma once

#include "classad/ad.h"
#include "eventlog/event.h"

typedef struct {
    int64_t epoch_ms;
    int64_t mib;
} MemoryReading;

/* An eviction or a failure, a hold, or one of the first two and the hold that it led to. */
typedef struct {
    int64_t epoch_ms;
    bool is_hold;
    int code, subcode; /* 0 if the log gives none */
    char *reason;      /* may be NULL */
    int run;           /* which run it cut short, from 1; or 0, and then so are the rest */
    int64_t run_ms;
    double slot_mib, peak_mib;
    bool is_failure; /* the shadow failed, or lost touch with the machine */
} LoggedStop;

typedef struct {
    JobId id;
    JobStatus status, last_status;
    int64_t first_ms, entered_ms; /* its first event; and when it took this status */
    bool saw_submit;
    char *dag_node, *remove_reason;
    int starts;
    int64_t total_run_ms; /* of the runs that are over */
    VEC(LoggedStop) stops;
    double peak_mib;      /* over all runs */
    double inherited_mib; /* what HTCondor gives as the latest run's use until it uses more */
    double first_request_mib;

    /* Of the latest run. An amount that is not known is 0. */
    char *host, *slot_name;
    int64_t started_ms, run_ms;
    double request_mib, slot_mib, run_peak_mib;
    double latest_mib, image_kib, rss_kib;
    VEC(MemoryReading) readings;
    int exit_code, exit_signal;
    CpuTime cpu;
} LoggedJob;

void logged_job_follow(LoggedJob *job, const Event *event);

/* The ad that a queue or a history would hold, but with only what the events tell. */
Ad *logged_job_ad(Arena *arena, const LoggedJob *job);

/* Frees what the job holds, and not the job. */
void logged_job_clear(LoggedJob *job);
