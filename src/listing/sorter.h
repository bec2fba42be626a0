/* Rows of text that wait to be put in order. A zeroed Sorter is empty. */
#pragma once

#include "base/buf.h"
#include "base/vec.h"
#include "classad/value.h"

/*
 * Appends a value so that keys compare as bytes: numbers by size, then strings in any letter case
 * with their digits as numbers (slot2 before slot10), then all else.
 */
void sort_key_add(Buf *key, Value value, bool descending);

typedef struct {
    const char *bytes; /* the key, then the text */
    uint32_t key_len;
    uint32_t text_len;
} SortedRow;

typedef struct {
    Arena arena;
    VEC(SortedRow) rows;
    bool out_of_order;
} Sorter;

/* Both are copied. */
void sorter_add(Sorter *sorter, Str key, Str text);

/* Rows with equal keys keep their order. */
void sorter_sort(Sorter *sorter);

static inline Str sorted_row_text(const SortedRow *row)
{
    return (Str){row->bytes + row->key_len, row->text_len};
}

/* Leaves it empty. */
void sorter_free(Sorter *sorter);
