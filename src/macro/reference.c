#include "macro/reference.h"

#include "base/alloc.h"

/* No reference is longer; the bound keeps a text full of unclosed ones from taking quadratic time.
 */
enum { MAX_REFERENCE_BYTES = 64 << 10, MAX_OPEN_BRACKETS = 100 };

size_t name_length(Str text)
{
    size_t length = 0;
    while (length < text.len && is_name_char(text.ptr[length]))
        length++;
    return length;
}

size_t matching_bracket(Str text, size_t open)
{
    int depth = 0;
    for (size_t i = open; i < text.len && depth <= MAX_OPEN_BRACKETS; i++) {
        if (text.ptr[i] == '(')
            depth++;
        else if (text.ptr[i] == ')' && --depth == 0)
            return i;
    }
    return 0;
}

/*
 * Where the fallback that starts at `at` ends, or 0. HTCondor allows few characters in it, except
 * between a '(' and the next ')': $(X:f(1+2)) is a reference, and $(X:1+2) is not.
 */
static size_t fallback_end(Str text, size_t at)
{
    for (; at < text.len; at++) {
        char c = text.ptr[at];
        if (c == ')')
            return at;
        if (c == '(') {
            ptrdiff_t close = str_find_char(str_skip(text, at), ')');
            if (close < 0)
                return 0;
            at += (size_t)close;
        } else if (!is_name_char(c) && (c == '\0' || !strchr("$ ,\\:", c))) {
            return 0;
        }
    }
    return 0;
}

static Reference scan_bracketed(Str text)
{
    size_t name_end = 2 + name_length(str_skip(text, 2));
    Reference found = {.kind = REFERENCE_NAME, .name = str_slice(text, 2, name_end)};
    size_t close = 0;
    if (name_end < text.len && text.ptr[name_end] == ')') {
        close = name_end;
    } else if (name_end < text.len && text.ptr[name_end] == ':') {
        close = fallback_end(text, name_end + 1);
        found.has_fallback = true;
        found.fallback = str_slice(text, name_end + 1, close);
    }
    if (!close) {
        close = matching_bracket(text, 1);
        bool nested = str_find_char(str_slice(text, 2, close), '$') >= 0;
        found.kind = nested ? REFERENCE_NESTED : REFERENCE_MALFORMED;
    }
    found.body = str_slice(text, 2, close);
    found.written = str_slice(text, 0, close ? close + 1 : name_end);
    return found;
}

static Reference scan_word(Str text, size_t start)
{
    size_t end = start;
    while (end < text.len && ascii_is_word(text.ptr[end]))
        end++;
    Reference found = {.kind = REFERENCE_MALFORMED, .name = str_slice(text, start, end)};
    char next = byte_at(text, end);
    size_t close = start == 1 && next == '(' ? matching_bracket(text, end) : 0;
    if (close) {
        found.kind = REFERENCE_FUNCTION;
        found.body = str_slice(text, end + 1, close);
        end = close + 1;
    } else if (start == 2 && next == '}') {
        end++;
    }
    found.written = str_slice(text, 0, end);
    return found;
}

Reference reference_scan(Str text)
{
    text = str_slice(text, 0, MAX_REFERENCE_BYTES);
    char next = byte_at(text, 1);
    if (next == '(')
        return scan_bracketed(text);
    if (next == '{' || ascii_is_alpha(next))
        return scan_word(text, next == '{' ? 2 : 1);
    return (Reference){.kind = REFERENCE_NONE, .written = str_slice(text, 0, next == '$' ? 2 : 1)};
}
