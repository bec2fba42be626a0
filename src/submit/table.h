/* The items of `queue from table`, as a spreadsheet or a person saves them. */
#pragma once

#include "submit/queue.h"

/* It parts the fields of an item exactly, whatever they hold. */
#define FIELD_SEPARATOR "\x1F"

typedef struct {
    StrVec names;
    Str rows;          /* one a line, with FIELD_SEPARATOR between the fields */
    const char *doubt; /* a warning, or NULL */
} Table;

/* Reads what stands between the brackets of `table(...)`. */
bool table_take_options(Queue *queue, Str options, Error *err);

/* The table lives in `arena` and in `text`. */
bool table_read(Table *table, Arena *arena, const Queue *queue, Str text, Error *err);
