/* Users' text stays text: each function appends `text` so that its destination cannot act on it. */
#pragma once

#include "base/buf.h"

/*
 * For a terminal or a line of a log. Line breaks and tabs become spaces; other control characters,
 * and bytes that are not UTF-8, are spelt as \x1b.
 */
void escape_printable(Buf *out, Str text);

/* A JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void escape_json(Buf *out, Str text);

/* XML or HTML content, or a quoted attribute value. What XML 1.0 forbids becomes U+FFFD. */
void escape_markup(Buf *out, Str text);

/* One word of a POSIX shell command, quoted only if it must be. */
void escape_shell(Buf *out, Str text);
