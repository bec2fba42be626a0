#include "adio/frames.h"

#include "classad/expr.h"

enum { UNFINISHED = 0, TOO_DEEP = -1, TOO_MANY = -2, MAX_ITEMS = 2000000 };

/* Moves `*at` from an opening quote to its closing one, or past the end. */
static void skip_quoted(Str text, size_t *at)
{
    char quote = text.ptr[(*at)++];
    while (*at < text.len && text.ptr[*at] != quote)
        *at += text.ptr[*at] == '\\' ? 2 : 1;
}

/* Moves `*at` from a slash to the last byte of the comment that it opens, if it opens one. */
static void skip_comment(Str text, size_t *at)
{
    Str rest = str_skip(text, *at);
    bool is_line = str_starts_with(rest, STR("//"));
    if (!is_line && !str_starts_with(rest, STR("/*")))
        return;
    Str closer = is_line ? STR("\n") : STR("*/");
    ptrdiff_t length = str_find(str_skip(rest, 2), closer);
    *at = length < 0 ? text.len : *at + 1 + (size_t)length + closer.len;
}

/* These give the length of the ad that `text` begins with, or one of the failures. */
static ptrdiff_t bracketed_length(Str text)
{
    int depth = 0, items = 0;
    for (size_t at = 0; at < text.len; at++) {
        char c = text.ptr[at];
        if (c == '"' || c == '\'')
            skip_quoted(text, &at);
        else if (c == '/')
            skip_comment(text, &at);
        else if ((c == ',' || c == ':' || c == '{') && ++items > MAX_ITEMS)
            return TOO_MANY;
        else if ((c == '[' || c == '{') && ++depth > EXPR_MAX_NESTING)
            return TOO_DEEP;
        else if ((c == ']' || c == '}') && --depth == 0)
            return (ptrdiff_t)at + 1;
    }
    return UNFINISHED;
}

static ptrdiff_t element_length(Str text)
{
    int depth = 0;
    for (Str rest = text, before; str_cut(rest, '<', &before, &rest);) {
        if (rest.len >= 2 && memcmp(rest.ptr, "c>", 2) == 0)
            depth++;
        else if (rest.len >= 3 && memcmp(rest.ptr, "/c>", 3) == 0 && --depth == 0)
            return rest.ptr + 3 - text.ptr;
    }
    return UNFINISHED;
}

/* The length of the tag, bracket, comma or comment that `text` begins with; -1 if it is none. */
static ptrdiff_t filler_length(Str text, AdFormat format, bool *in_list)
{
    char first = text.ptr[0];
    if (format == AD_FORMAT_XML)
        return first == '<' ? str_find_char(text, '>') + 1 : -1;
    if (first == '/' && format == AD_FORMAT_NEW) {
        size_t last = 0;
        skip_comment(text, &last);
        return last == text.len || text.len == 1 ? UNFINISHED : last ? (ptrdiff_t)last + 1 : -1;
    }
    const char *brackets = format == AD_FORMAT_NEW ? "{}" : "[]";
    if (first == brackets[*in_list])
        *in_list = !*in_list;
    else if (first != ',')
        return -1;
    return 1;
}

bool frame_next(Window *window, AdFormat format, bool *in_list, Str *frame, Error *err)
{
    Str opener = format == AD_FORMAT_XML   ? STR("<c>")
                 : format == AD_FORMAT_NEW ? STR("[")
                                           : STR("{");
    for (;;) {
        window_pass(window, window->unread.len - str_trim_left(window->unread).len);
        Str text = window->unread;
        bool at_ad = str_starts_with(text, opener);
        ptrdiff_t length = UNFINISHED;
        if (at_ad)
            length = format == AD_FORMAT_XML ? element_length(text) : bracketed_length(text);
        else if (text.len)
            length = filler_length(text, format, in_list);

        if (length == TOO_MANY)
            return fail_at(err, window_origin(window), "an ad has over %d names and values",
                           MAX_ITEMS);
        if (length < 0 && at_ad)
            return fail_at(err, window_origin(window), "an ad is nested more than %d deep",
                           EXPR_MAX_NESTING);
        if (length < 0)
            return fail_at(err, window_origin(window), "expected an ad, which begins with " STR_FMT,
                           STR_ARG(opener));
        *frame = str_slice(text, 0, (size_t)length);
        if (length != UNFINISHED && at_ad)
            return true;
        if (length != UNFINISHED)
            window_pass(window, frame->len);
        else if (window->is_last)
            break;
        else if (!window_extend(window, err))
            return false;
    }
    if (window->unread.len || *in_list)
        return fail_at(err, window_origin(window), "the file is cut short: %s is never closed",
                       window->unread.len ? "the ad that begins here" : "its list of ads");
    return true;
}
