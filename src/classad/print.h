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
