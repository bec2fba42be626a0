/* The items of `queue from table`, as a spreadsheet or a person saves them. */
#pragma once

#include "base/units.h"
#include "submit/queue.h"

/* It parts the fields of an item exactly, whatever they hold. */
#define FIELD_SEPARATOR "\x1F"

typedef struct {
    StrVec names;
    Str rows;          /* one a line; FIELD_SEPARATOR parts the fields, unless blanks do */
    const char *doubt; /* a warning, or NULL */
} Table;

/* Reads what stands between the brackets of `table(...)`. */
bool table_take_options(TableLayout *layout, Str options, Error *err);

/* What parts the fields of items that are no table, or of a table that is parted at blanks. */
ShortText table_loose_separators(const TableLayout *layout);

/* `text` need only reach as far as the header. */
bool table_read_names(StrVec *names, Arena *arena, const Queue *queue, Str text, Error *err);

/* The table lives in `arena` and in `text`. */
bool table_read(Table *table, Arena *arena, const Queue *queue, Str text, Error *err);
