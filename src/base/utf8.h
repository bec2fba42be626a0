/* Text is UTF-8 whatever the locale says, and bytes that are not UTF-8 pass through unharmed. */
#pragma once

#include "base/str.h"

enum { UTF8_INVALID = -1 };

/* Takes one character from `*rest`, which is not empty; or one byte, and gives UTF8_INVALID. */
int32_t utf8_next(Str *rest);

size_t utf8_length(Str text);

/* A character that a web page or word processor puts where a plain one was meant. */
typedef struct {
    Str bytes;
    const char *name;  /* "typographic quote" */
    const char *plain; /* what was meant */
} Lookalike;

/* The first such character in `text`, with its offset; or NULL. */
const Lookalike *utf8_find_lookalike(Str text, size_t *offset);
