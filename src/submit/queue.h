/* A queue statement: queue [COUNT] [VARIABLES] [in | from | matching] [SLICE] ITEMS. */
#pragma once

#include "macro/read.h"

enum { QUEUE_MAX_JOBS = 100 * 1000 * 1000 };

typedef enum {
    QUEUE_COUNT_ONLY,
    QUEUE_LISTED, /* `in` or `from`, with the items in the statement */
    QUEUE_FROM_FILE,
    QUEUE_FROM_COMMAND,
    QUEUE_MATCHING,
    QUEUE_MATCHING_FILES,
    QUEUE_MATCHING_FOLDERS,
} QueueForm;

/* As in Python: a negative bound counts from the end. */
typedef struct {
    int64_t start, stop, step;
} Slice;

/* The options of `table(...)`. */
typedef struct {
    char separator; /* or 0, to go by the header */
    bool has_no_header;
    bool parts_at_blanks; /* as well, and quotes mean nothing: the way of items that are no table */
    bool keeps_blanks;    /* around its cells */
    int64_t rows_above, rows_below; /* the header, which are passed over */
} TableLayout;

typedef struct {
    MacroPlace place; /* nowhere, if the file has no statement and this one is implied */
    size_t bound;     /* how many of the set's assignments come before it */
    QueueForm form;
    int64_t count;    /* of jobs for each item */
    StrVec variables; /* "Item" if there are items and none is named */
    bool is_table;
    TableLayout layout;
    Slice slice;
    bool has_slice;
    Str source; /* the items or the patterns, one a line; the path; or the command */
} Queue;

/* Parses the statement `line`, which may go on in `rest`, as of what `set` now holds. */
bool queue_parse(Queue *queue, MacroSet *set, const MacroText *line, MacroLines *rest, Error *err);

/* `word` is not empty. */
bool queue_is_variable_name(Str word);
