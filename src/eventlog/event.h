/*
 * One event of a job event log, whatever form the log has. Start from a zeroed Event and fill the
 * fields that its kind uses. Strings and resources are borrowed.
 */
#pragma once

#include "base/job_id.h"

/* HTCondor's numbers. A reader also gives kinds that have no name here, with only job and time. */
typedef enum {
    EVENT_SUBMIT = 0,
    EVENT_EXECUTE = 1,
    EVENT_EVICTED = 4,
    EVENT_TERMINATED = 5,
    EVENT_IMAGE_SIZE = 6,
    EVENT_SHADOW_EXCEPTION = 7, /* only read */
    EVENT_GENERIC = 8,
    EVENT_ABORTED = 9,
    EVENT_SUSPENDED = 10,
    EVENT_UNSUSPENDED = 11,
    EVENT_HELD = 12,
    EVENT_RELEASED = 13,
    EVENT_POST_SCRIPT = 16,
    EVENT_REMOTE_ERROR = 21,
    EVENT_RECONNECT_FAILED = 24, /* only read */
    EVENT_AD_INFORMATION = 28,
    EVENT_ATTRIBUTE_UPDATE = 33,
    EVENT_PRE_SKIP = 34,
    EVENT_CLUSTER_SUBMIT = 35,
    EVENT_CLUSTER_REMOVE = 36,
    EVENT_DATAFLOW_SKIPPED = 46,
} EventKind;

typedef enum { EVENT_LOG_TEXT, EVENT_LOG_XML, EVENT_LOG_JSON } EventLogFormat;

enum { AMOUNT_UNKNOWN = -1 };

/* A row of the resource table. Memory is in MiB and Disk in KiB; an amount may be unknown. */
typedef struct {
    Str name; /* "Cpus", "Disk", "Memory", "GPUs" or a custom one: letters, digits and '_' */
    double usage;
    double request;
    double allocated;
    Str assigned; /* "GPU-0,GPU-1", or empty */
} EventResource;

typedef struct {
    Str name;
    enum { ATTRIBUTE_STRING, ATTRIBUTE_INT, ATTRIBUTE_REAL, ATTRIBUTE_BOOL } type;
    Str text; /* a string has no quotes */
} EventAttribute;

typedef struct {
    int64_t user_s;
    int64_t system_s;
} CpuTime;

typedef struct {
    EventKind kind;
    JobId job;
    int64_t epoch_ms; /* logs hold local time; the text form drops the milliseconds */

    Str host;     /* SUBMIT, CLUSTER_SUBMIT, EXECUTE: "<127.0.0.1:0?alias=NAME>" */
    Str slot;     /* EXECUTE, REMOTE_ERROR: "slot1_1@NAME" */
    Str dag_node; /* SUBMIT, POST_SCRIPT, PRE_SKIP */

    /*
     * The reason of EVICTED, ABORTED, HELD, RELEASED and REMOTE_ERROR; the message of GENERIC and
     * SHADOW_EXCEPTION; the user's notes of SUBMIT.
     */
    Str text;
    int code; /* HELD, EVICTED, REMOTE_ERROR; for AD_INFORMATION, the kind that it follows */
    int subcode;
    bool is_warning; /* REMOTE_ERROR */

    /* TERMINATED, POST_SCRIPT; and EVICTED if `requeued` */
    int exit_code;
    int exit_signal; /* 0 unless a signal ended the program */
    bool requeued;   /* EVICTED: the program ended by itself, and policy runs it again */

    CpuTime run_cpu;                    /* EVICTED, TERMINATED */
    CpuTime total_cpu;                  /* TERMINATED */
    int64_t sent_bytes, received_bytes; /* EVICTED, TERMINATED: by this run; only written */

    /* EVICTED, TERMINATED; and EXECUTE, which shows only what is allocated */
    const EventResource *resources;
    size_t resource_count;

    /* IMAGE_SIZE; the last two may be AMOUNT_UNKNOWN */
    int64_t image_kib;
    int64_t memory_mib;
    int64_t rss_kib;

    int process_count; /* SUSPENDED; for CLUSTER_REMOVE, its jobs */

    /* AD_INFORMATION; only written */
    const EventAttribute *attributes;
    size_t attribute_count;

    /* ATTRIBUTE_UPDATE: the values are ClassAd text, and `old_value` may be empty */
    Str attribute;
    Str old_value;
    Str new_value;
} Event;

/* The row of that name, in any letter case; or NULL. */
const EventResource *event_resource(const Event *event, const char *name);

/* Whether the job has left the queue with this event. */
static inline bool event_ends_job(const Event *event)
{
    return event->kind == EVENT_TERMINATED || event->kind == EVENT_ABORTED;
}
