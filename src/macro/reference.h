/* Recognises what follows a dollar sign. Private to this layer. */
#pragma once

#include "base/str.h"

typedef enum {
    REFERENCE_NONE,      /* plain text: "$5", or the "$$" of $$(Memory) */
    REFERENCE_MALFORMED, /* plain text that was probably meant as a reference: ${X}, $( X ) */
    REFERENCE_NAME,      /* $(name) or $(name:fallback) */
    REFERENCE_NESTED,    /* $(body), where the body has references of its own to expand first */
    REFERENCE_FUNCTION,  /* $name(body) */
} ReferenceKind;

typedef struct {
    ReferenceKind kind;
    Str written;
    Str name;
    Str body;
    bool has_fallback;
    Str fallback;
} Reference;

/* `text` starts with '$'. */
Reference reference_scan(Str text);

/* NUL past the end. */
static inline char byte_at(Str text, size_t at)
{
    return (char)(at < text.len ? text.ptr[at] : 0);
}

/* A character of a macro's name. */
static inline bool is_name_char(char c)
{
    return ascii_is_word(c) || c == '.' || c == '/';
}

/* The length of the run of such characters at the start of `text`. */
size_t name_length(Str text);

/* The offset of the ')' that matches the '(' at `open`, or 0 if there is none. */
size_t matching_bracket(Str text, size_t open);
