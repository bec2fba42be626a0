/* Expressions and values as text, byte for byte as HTCondor prints them. Each appends to `out`. */
#pragma once

#include "classad/ad.h"

void expr_print(Buf *out, const Expr *expr, Syntax syntax);

/* As a literal: strings have their quotes. */
void value_print(Buf *out, Value value, Syntax syntax);

/* As `condor_q -af` does: the same in the old syntax, but a string is bare. */
void value_print_bare(Buf *out, Value value);

/* The attribute's expression. In SYNTAX_STORED, text that was never parsed stays unparsed. */
void attr_print(Buf *out, const Ad *owner, const Attr *attr, Syntax syntax);

/* In the old syntax, as in a hold reason. */
const char *expr_text(Arena *arena, const Expr *expr);
const char *value_text(Arena *arena, Value value);

/* In quotes if it could not be read back without them. */
void name_print(Buf *out, const Name *name, Syntax syntax);

/* The inside of a string or name that is to stand between two `quote`s; 0 for neither. */
void string_print_body(Buf *out, Str text, char quote, Syntax syntax);

/* An attribute, and the ad of the chain that holds it. */
typedef struct {
    const Ad *owner;
    const Attr *attr;
} AdEntry;

typedef VEC(AdEntry) AdEntries;

/* All that shows through a nested ad, in the order HTCondor prints it: short names first. */
AdEntries record_entries(const Ad *record); /* on the heap */

/* As "[ a = 1; b = 2 ]". */
void record_print(Buf *out, const AdEntries *entries, Syntax syntax);

/*
 * Most attributes are read as a boolean, a small whole number or a string that needs no escapes.
 * Every syntax, and JSON too, prints those as they were read, so this gives that text.
 */
bool attr_is_plain(const Attr *attr, Str *text);
