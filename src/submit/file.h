/*
 * A submit file as it was read: its assignments, each with its place, and its queue statements.
 * Reading opens only the file and what it includes; items and job files wait for expand.h.
 */
#pragma once

#include "base/units.h"
#include "submit/knobs.h"
#include "submit/queue.h"

#define COMMAND_LINE "<Command line>" /* the name of that source */

typedef struct {
    Str name; /* "+Attr" is understood */
    Str value;
    MacroPlace place; /* zeroed, it is the command line */
} SubmitVariable;

typedef VEC(SubmitVariable) SubmitVariables;

typedef struct {
    const char *path; /* "-" is standard input; with `text`, only a name for messages */
    const Str *text;  /* or NULL */
    const Config *config;
    const SubmitKnobs *knobs; /* NULL has them read from `config`, into whose arena that goes */

    SubmitVariables before; /* the file overrides these: NAME=VALUE, a DAG's VARS */
    StrVec appended;        /* lines that override the file: -append */
    SubmitVariables after;  /* and these override everything */
    const char *queue;      /* what follows "queue", for a file with no statement; or NULL */

    bool allow_commands;    /* `include command` and `queue from CMD |` */
    bool reads_one_queue;   /* as DAGMan does; later statements make no jobs */
    bool keeps_line_breaks; /* in the variables that getenv takes; HTCondor drops those */
    bool keep_going;        /* mistakes become notices of the set */
} SubmitSource;

typedef struct {
    SubmitSource source;
    MacroSet macros;   /* its defaults are SUBMIT_FILE, ARCH, Cluster, Process and their like */
    VEC(Queue) queues; /* at least one */
    MacroPlace unread_queue; /* one that `reads_one_queue` left out, if that may matter */
    size_t item_bytes;       /* that its statements have read from files and commands */
    int64_t submit_time;
    ShortText cluster; /* what $(Cluster) gives */
    Str dates[4];      /* private: $(YEAR) and its like, once asked for */
} SubmitFile;

/* It lives in `arena`, as all that `source` points to must. */
SubmitFile *submit_read(Arena *arena, const SubmitSource *source, Error *err);
