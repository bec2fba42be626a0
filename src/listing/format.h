/*
 * The argument of -format: text around one conversion as in printf, with C's backslash escapes.
 * Besides printf's own there are %v (any value), %V (the same, with strings quoted), %r (the
 * expression, unevaluated), %T (a duration) and %Y (a date).
 */
#pragma once

#include "classad/eval.h"

enum { FORMAT_MAX_WIDTH = 100000 };

typedef struct {
    Str before;
    Str after;
    char conversion; /* 0 if the format is only text */
    bool left;
    int width;
    int precision;      /* -1 if there is none */
    const char *number; /* the conversion as printf takes it, or NULL for a plain %d */
} Format;

/* Turns backslash escapes into the bytes that they stand for. */
Str format_unescape(Arena *arena, Str text);

bool format_parse(Format *format, Arena *arena, Str text, Error *err);

/*
 * Appends the value of `expr` in that format, made fit for a terminal if `printable`. If the value
 * does not suit the conversion, it appends nothing and returns false.
 */
bool format_write(Buf *out, const Format *format, Eval *eval, const Expr *expr, bool printable);

/* Makes what `out` holds from offset `start` on fit for a terminal. */
void make_printable(Buf *out, size_t start);
