/* A Str is a borrowed run of bytes. It need not end in NUL. Letter case means ASCII case. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const char *ptr;
    size_t len;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})

/* For printf: printf("name " STR_FMT, STR_ARG(name)). */
#define STR_FMT "%.*s"
#define STR_ARG(str) (int)(str).len, (str).len ? (str).ptr : ""

static inline bool ascii_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline char ascii_upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
}

static inline bool ascii_is_alpha(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

/* A letter, digit or underscore. */
static inline bool ascii_is_word(char c)
{
    return ascii_is_alpha(c) || ascii_is_digit(c) || c == '_';
}

/* NULL gives the empty string. */
static inline Str str_from(const char *text)
{
    return text ? (Str){text, strlen(text)} : STR("");
}

/* Bytes `from` up to `to`; both are clamped to the string. */
static inline Str str_slice(Str text, size_t from, size_t to)
{
    to = to < text.len ? to : text.len;
    return from < to ? (Str){text.ptr + from, to - from} : (Str){to ? text.ptr + to : text.ptr, 0};
}

static inline Str str_skip(Str text, size_t count)
{
    return str_slice(text, count, text.len);
}

static inline bool str_equal(Str a, Str b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

bool str_equal_nocase(Str a, Str b);
int str_compare(Str a, Str b);
int str_compare_nocase(Str a, Str b);

/* Whether `text` is the keyword `word`, in any case. */
static inline bool str_is(Str text, const char *word)
{
    return str_equal_nocase(text, str_from(word));
}

/* Whether `word`, in any case, is one of `words`, which single spaces part. */
bool str_is_among(Str word, const char *words);

bool str_starts_with(Str text, Str prefix);
bool str_starts_with_nocase(Str text, Str prefix);
bool str_ends_with(Str text, Str suffix);
bool str_ends_with_nocase(Str text, Str suffix);

/* The offset of the first match, or -1. */
ptrdiff_t str_find(Str text, Str needle);
ptrdiff_t str_find_char(Str text, char needle);

Str str_trim(Str text);
Str str_trim_left(Str text);
Str str_trim_right(Str text);

/* Drops a UTF-8 byte-order mark from the start of a file's text. */
Str str_skip_bom(Str text);

/* Splits at the first `separator`. Without one it returns false, and all is `*before`. */
bool str_cut(Str text, char separator, Str *before, Str *after);

/* Takes the next line from `*rest`, without its LF or CRLF. False at the end. */
bool str_next_line(Str *rest, Str *line);

/* Takes the next non-empty run of bytes that are not in `separators`. False at the end. */
bool str_next_token(Str *rest, const char *separators, Str *token);

/* The whole of `text` must be the number; blanks around it are allowed. */
bool str_to_int(Str text, int64_t *value);
bool str_to_double(Str text, double *value);

uint64_t str_hash(Str text);
uint64_t str_hash_nocase(Str text);

/* FNV-1a, for what is kept on disk: it never changes. */
uint64_t str_hash_lasting(Str text);
