/*
 * A listing turns ads into output: whole, or as the rows of a layout. Text leaves through `write`
 * as it is made. Rows wait, as text and never as ads, only to be sorted or measured.
 */
#pragma once

#include "adio/writer.h"
#include "listing/layout.h"
#include "listing/sorter.h"

typedef struct {
    const Expr *expr;
    bool descending;
} SortKey;

typedef struct {
    /* Set these before the first ad, and zero the rest. */
    Layout layout; /* its arena and `printable` serve whole ads too */
    bool whole;
    AdFormat format;
    bool bare_when_empty;         /* no ads give no brackets either, as in condor_q -json */
    VEC(const Name *) attributes; /* of whole ads; none means all */
    VEC(SortKey) order;           /* none keeps the order in which ads come */
    size_t measured_rows;         /* with no order, how many rows columns may grow to fit */
    void (*write)(Buf *text);     /* empties `text` */
    bool prompt;                  /* write each row at once */

    Buf out; /* the caller may add to it before the first ad, and after listing_finish */
    AdWriter writer;
    Sorter waiting;
    Buf key;
    Buf row;
    bool flowing; /* the headings are out, and rows no longer wait */
} Listing;

/* Sorts by one more expression of the program's own. */
void listing_order_by(Listing *listing, const char *key);

/* Adds the names in a list parted by commas or blanks to `attributes`. */
void listing_add_attributes(Listing *listing, Str names);

/* Adds those that the layout's columns refer to. */
void listing_add_column_attributes(Listing *listing);

void listing_add(Listing *listing, const Ad *ad);
void listing_finish(Listing *listing);

/* Writes what is left in `out`, and frees all but the arena. */
void listing_close(Listing *listing);
