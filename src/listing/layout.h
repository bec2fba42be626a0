/*
 * A layout turns an ad into one row of text. The standard tables, -af, -format and print formats
 * are all layouts. It takes two steps, so that rows can wait while columns grow to fit them:
 * layout_measure evaluates an ad into cells, and layout_write pads and joins those.
 */
#pragma once

#include "listing/format.h"
#include "listing/render.h"

/* What becomes of a cell that is wider than its column. */
typedef enum {
    FIT_OVERFLOW,
    FIT_CUT,
    FIT_GROW,
    FIT_GROW_BY_VALUE, /* ahead of time, only as HTCondor reckons a value's width */
} Fit;

typedef struct {
    const char *heading;
    const char *source; /* an expression; NULL ends a list of these */
    int width;          /* below 0 aligns to the left */
    Fit fit;
    Renderer *render;   /* if NULL, `format` is used */
    const char *format; /* if NULL too, "%v" */
    char missing;       /* if not 0, fills a cell that has no value, as in [????] */
    bool joined;        /* nothing parts it from the column before */
    bool optional;      /* it is left out unless a row that sets the widths has a value for it */
} ColumnSpec;

#define OPTIONAL_TEXT(heading, source)                                                             \
    {                                                                                              \
        heading, source, -1, FIT_GROW, render_string, .optional = true                             \
    }

typedef struct {
    ColumnSpec spec;
    const Expr *expr;
    Format format;
    Str label; /* goes before the value */
    size_t width;
    bool hidden;
} Column;

typedef struct {
    Arena *arena;
    VEC(Column) columns;
    Str row_start;
    Str after_cell; /* these two go between cells */
    Str before_cell;
    Str row_end;
    bool of_slots; /* they have no job id to show */
    bool headings;
    bool gap_after_headings;
    bool printable;   /* values are made fit for a terminal */
    bool trimmed;     /* rows have no blanks at their end */
    bool begun;       /* writing has, so no more columns may appear */
    size_t max_width; /* of a row, or 0 */
} Layout;

/* Fails if the source or the format is bad. The strings of `spec` are borrowed. */
bool layout_add(Layout *layout, ColumnSpec spec, Error *err);

/* Makes it a table for people to read, and adds a list of the program's own columns. */
void layout_add_table(Layout *layout, const ColumnSpec *specs);

/* The two columns of "  12.3  ". */
void layout_add_job_id(Layout *layout);

/* As -af:MODIFIERS SOURCE... does. */
bool layout_add_auto(Layout *layout, const char *modifiers, const char *const *sources,
                     size_t count, Error *err);

/* Whether any column can grow. */
bool layout_is_elastic(const Layout *layout);

void layout_measure(Layout *layout, Buf *cells, Eval *eval);
void layout_write(Layout *layout, Buf *out, Str cells);
void layout_write_headings(const Layout *layout, Buf *out);
