/* What q, history and status share: the flags that select ads and say how they are shown. */
#pragma once

#include "cli/args.h"
#include "listing/print_format.h"

typedef struct {
    Arena arena;
    Selection selection;
    Listing listing; /* writes to standard output */
    Surroundings surroundings;
    int64_t limit;
    bool wide;
    bool has_print_format;
} Query;

/* Their ids are above those of any command's own flags. */
extern const Flag query_flags[];

/* The Query must stay where it is. */
void query_init(Query *query);

/* Acts on the flag just read, which must be in query_flags or pool_flags. */
void query_take_flag(Query *query, Args *args);

/* Takes the value just read as -limit does. As in HTCondor, a limit below 1 is none. */
void query_take_limit(Query *query, const Args *args);

/* As -print-format does. */
bool query_read_format(Query *query, const char *path, Error *err);

/* Call this after the last flag. False if the user left the layout to the command. */
bool query_has_layout(Query *query);

/* Writes the output that is left. */
void query_close(Query *query);

#define AUTO_QUERY __attribute__((cleanup(query_close)))
