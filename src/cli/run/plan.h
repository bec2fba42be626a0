/* What `run` has been asked to run, and how. */
#pragma once

#include "cli/args.h"
#include "cli/submitting.h"

/* The record of a run keeps these letters. */
typedef enum {
    PLAN_NONE = 0,
    PLAN_FILE = 'f',    /* a submit file or a DAG */
    PLAN_COMMAND = 'c', /* `words` are one command */
    PLAN_LIST = 'l',    /* `subject` is a file of commands */
    PLAN_EACH = 'e',    /* `subject` is a command for each of `words`, or else each line of input */
} PlanKind;

typedef struct {
    Arena *arena;
    PlanKind kind;
    const char *subject;
    StrVec words;      /* for a FILE, its NAME=VALUEs. Each ends in NUL. */
    StrVec settings;   /* lines of a submit file, which override it */
    Str piped;         /* all of standard input, if that is the file or the items */
    const char *input; /* for a COMMAND; may be NULL */
    int32_t after;     /* the cluster to wait for, or 0; --failed does not recall it */
    bool packs, only_failed, detaches, is_dry_run;
    bool ends_in_nul; /* each line of its list does */
} RunPlan;

/* Among the `words` of EACH, it comes before each list of items. */
#define LIST_MARK ":::"

enum { LARGEST_LIST_BYTES = 1 << 30 };

extern const Flag run_flags[];

/* With only_failed, its kind may be NONE. */
RunPlan plan_from_arguments(Args *args, Arena *arena);

bool plan_is_dag(const RunPlan *plan);
bool plan_reads_standard_input(const RunPlan *plan);
