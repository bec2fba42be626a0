/* What the jobs of one queue statement ask for, as far as a guard and a ladder are concerned. */
#pragma once

#include "schedd/retries.h"
#include "submit/file.h"

/* The largest slot's memory, or 0 if that is not known. It is asked only if a ladder needs it. */
typedef struct {
    int64_t (*find_mib)(void *context);
    void *context;
} LargestSlot;

typedef struct {
    Steps steps;         /* all its requests in turn; empty if the first is not known at submit */
    const char *request; /* the first, as an expression */
    bool climbs;         /* it is `auto`, or has retries */
    bool is_auto;
    bool needs_number; /* request_memory is in a form that only plimsoll or HTCondor 25 reads */
} MemoryWish;

typedef struct {
    const char *key; /* the job's $(Row)_$(Step) */
    const MemoryWish *wish;
} JobWish;

typedef struct {
    const char *obstacle; /* why the jobs cannot run under a guard; or NULL */
    bool sends_program;   /* transfer_executable */
    bool program_is_absolute;
    bool transfers_files;    /* or may do */
    const MemoryWish *wish;  /* of the first job */
    VEC(JobWish) job_wishes; /* of each; empty if they all agree */
} Statement;

/* It lives in the file's arena. Fails on a mistake in a request. */
bool statement_read(SubmitFile *file, const Queue *queue, LargestSlot largest, Statement *statement,
                    Error *err);

/* What the file has for a command at that statement, by any spelling and unexpanded; or NULL. */
const char *statement_raw(SubmitFile *file, const Queue *queue, const char *command);
