/* Parsing an attribute's text at its first look-up, with short cuts for what most ads hold. */
#pragma once

#include "classad/expr.h"

/* As expr_parse_or_error, but the tree may be one that is shared and outlives `arena`. */
const Expr *lazy_parse(Arena *arena, Str text, Syntax syntax);

/* Whether `text` is a boolean, a small whole number or a string that needs no escapes. */
bool text_is_plain(Str text);

/* Reads a few digits with no sign, blank or leading zero; false for any other text. */
bool text_to_plain_number(Str text, int64_t *number);
