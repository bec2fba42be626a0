/*
 * Text that remembers who wrote it. Joining lines and expanding macros cut and paste, so a
 * MacroText is a run of pieces, each a stretch of one source and the references that led to it.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef struct MacroSource MacroSource;

/* One byte of a source. Zeroed, it is nowhere: a default, or a live variable. */
typedef struct {
    const MacroSource *source;
    uint32_t offset;
    int line;
} MacroPlace;

typedef enum {
    SOURCE_FILE,
    SOURCE_TEXT,     /* from a command line, the environment or a command's output */
    SOURCE_TEMPLATE, /* the body of a `use`, with its arguments in place */
} MacroSourceKind;

struct MacroSource {
    MacroSourceKind kind;
    const char *name; /* a path; "<Environment>"; "POLICY:PREEMPT_IF" */
    Str text;
    MacroPlace parent; /* the `include` or `use` that brought it in */
};

/* A reference that was followed: `$(name)` at `place`, itself reached through `outer`. */
typedef struct MacroLink {
    Str name;
    MacroPlace place;
    const struct MacroLink *outer;
} MacroLink;

/* It runs from `start` to the next piece. */
typedef struct {
    uint32_t start;
    bool computed; /* not a copy of the source: all of it stands for the reference at `place` */
    MacroPlace place;
    const MacroLink *via;
} MacroPiece;

typedef enum {
    FLAW_UNDEFINED, /* $(NAME) without a value or a default: it left nothing */
    FLAW_MALFORMED, /* it looks like a reference, is none, and stayed as it was */
} MacroFlawKind;

typedef struct {
    MacroFlawKind kind;
    Str written; /* the whole reference */
    Str name;    /* if undefined */
    uint32_t at; /* its offset in the expanded text */
    MacroPlace place;
    const MacroLink *via;
} MacroFlaw;

typedef struct {
    Str text; /* the result of an expansion ends in NUL */
    VEC(MacroPiece) pieces;
    VEC(MacroFlaw) flaws;
} MacroText;

/* The part of `text` from `from` up to `to`, without flaws. It borrows the bytes. */
MacroText macro_text_slice(Arena *arena, const MacroText *text, size_t from, size_t to);

/* The piece that holds the byte at `offset` (or the last byte), or NULL if there is none. */
const MacroPiece *macro_text_piece(const MacroText *text, size_t offset);

/* Where the byte at `offset` was written. */
MacroPlace macro_text_place(const MacroText *text, size_t offset);

/* Leaves templates: text from one is blamed on the `use` line that somebody wrote. */
MacroPlace macro_place_written(MacroPlace place);

/* The file, line and column of macro_place_written. Columns count characters. */
Origin macro_place_origin(MacroPlace place);

/* The physical line that holds `place`, without its line end. */
Str macro_place_line(MacroPlace place);

static inline Origin macro_text_origin(const MacroText *text, size_t offset)
{
    return macro_place_origin(macro_text_place(text, offset));
}
