#include "base/str.h"

#include "base/alloc.h"

#include <math.h>

bool str_equal_nocase(Str a, Str b)
{
    return a.len == b.len && str_compare_nocase(a, b) == 0;
}

static int compare_lengths(Str a, Str b)
{
    return (a.len > b.len) - (a.len < b.len);
}

int str_compare(Str a, Str b)
{
    size_t common = MIN(a.len, b.len);
    int order = common ? memcmp(a.ptr, b.ptr, common) : 0;
    return order ? order : compare_lengths(a, b);
}

int str_compare_nocase(Str a, Str b)
{
    for (size_t i = 0; i < MIN(a.len, b.len); i++) {
        int order = (unsigned char)ascii_lower(a.ptr[i]) - (unsigned char)ascii_lower(b.ptr[i]);
        if (order)
            return order;
    }
    return compare_lengths(a, b);
}

bool str_starts_with(Str text, Str prefix)
{
    return str_equal(str_slice(text, 0, prefix.len), prefix);
}

bool str_starts_with_nocase(Str text, Str prefix)
{
    return str_equal_nocase(str_slice(text, 0, prefix.len), prefix);
}

bool str_ends_with(Str text, Str suffix)
{
    return text.len >= suffix.len && str_equal(str_skip(text, text.len - suffix.len), suffix);
}

bool str_ends_with_nocase(Str text, Str suffix)
{
    return text.len >= suffix.len &&
           str_equal_nocase(str_skip(text, text.len - suffix.len), suffix);
}

ptrdiff_t str_find(Str text, Str needle)
{
    if (needle.len == 0)
        return 0;
    const char *found = text.len ? memmem(text.ptr, text.len, needle.ptr, needle.len) : NULL;
    return found ? found - text.ptr : -1;
}

ptrdiff_t str_find_char(Str text, char needle)
{
    const char *found = text.len ? memchr(text.ptr, needle, text.len) : NULL;
    return found ? found - text.ptr : -1;
}

Str str_trim_left(Str text)
{
    size_t blanks = 0;
    while (blanks < text.len && ascii_is_space(text.ptr[blanks]))
        blanks++;
    return str_skip(text, blanks);
}

Str str_trim_right(Str text)
{
    while (text.len && ascii_is_space(text.ptr[text.len - 1]))
        text.len--;
    return text;
}

Str str_trim(Str text)
{
    return str_trim_right(str_trim_left(text));
}

Str str_skip_bom(Str text)
{
    Str mark = STR("\xEF\xBB\xBF");
    return str_starts_with(text, mark) ? str_skip(text, mark.len) : text;
}

bool str_cut(Str text, char separator, Str *before, Str *after)
{
    ptrdiff_t found = str_find_char(text, separator);
    size_t end = found < 0 ? text.len : (size_t)found;
    *before = str_slice(text, 0, end);
    *after = str_skip(text, end + 1);
    return found >= 0;
}

bool str_next_line(Str *rest, Str *line)
{
    if (rest->len == 0)
        return false;
    str_cut(*rest, '\n', line, rest);
    if (line->len && line->ptr[line->len - 1] == '\r')
        line->len--;
    return true;
}

/* Sets are a few bytes long, so a call of strchr would cost more than the search. */
static bool is_one_of(char c, const char *set)
{
    while (*set && *set != c)
        set++;
    return *set;
}

bool str_next_token(Str *rest, const char *separators, Str *token)
{
    size_t start = 0;
    while (start < rest->len && is_one_of(rest->ptr[start], separators))
        start++;
    size_t end = start;
    while (end < rest->len && !is_one_of(rest->ptr[end], separators))
        end++;
    *token = str_slice(*rest, start, end);
    *rest = str_skip(*rest, end);
    return token->len > 0;
}

bool str_is_among(Str word, const char *words)
{
    for (const char *end; *words; words = end + (*end == ' ')) {
        end = strchrnul(words, ' ');
        if ((size_t)(end - words) == word.len && str_equal_nocase(word, (Str){words, word.len}))
            return true;
    }
    return false;
}

bool str_to_int(Str text, int64_t *value)
{
    text = str_trim(text);
    bool negative = text.len && text.ptr[0] == '-';
    if (negative || (text.len && text.ptr[0] == '+'))
        text = str_skip(text, 1);

    int64_t sum = 0;
    for (size_t i = 0; i < text.len; i++) {
        int digit = text.ptr[i] - '0';
        if (!ascii_is_digit(text.ptr[i]) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, negative ? -digit : digit, &sum))
            return false;
    }
    if (text.len)
        *value = sum;
    return text.len > 0;
}

bool str_to_double(Str text, double *value)
{
    char copy[128];
    text = str_trim(text);
    if (text.len == 0 || text.len >= sizeof copy)
        return false;
    memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';

    char *end;
    double number = strtod(copy, &end);
    if (end != copy + text.len || !isfinite(number) || strpbrk(copy, "xX"))
        return false;
    *value = number;
    return true;
}

/* Eight bytes a step. `fold` is or-ed into each byte; 0x20 makes the two cases of a letter alike.
 */
static uint64_t hash_words(Str text, uint64_t fold)
{
    const uint64_t odd = 0x9E3779B97F4A7C15;
    uint64_t hash = text.len * odd;
    uint64_t word = 0;
    size_t done = 0;
    for (; done + sizeof word <= text.len; done += sizeof word) {
        memcpy(&word, text.ptr + done, sizeof word);
        hash = (hash ^ (word | fold)) * odd;
        hash ^= hash >> 32;
    }
    for (word = 0; done < text.len; done++)
        word = word << 8 | (unsigned char)text.ptr[done];
    hash = (hash ^ (word | fold)) * odd;
    hash = (hash ^ hash >> 32) * odd;
    return hash ^ hash >> 29;
}

uint64_t str_hash(Str text)
{
    return hash_words(text, 0);
}

uint64_t str_hash_nocase(Str text)
{
    return hash_words(text, 0x2020202020202020);
}

uint64_t str_hash_lasting(Str text)
{
    uint64_t hash = 0xCBF29CE484222325;
    for (size_t i = 0; i < text.len; i++)
        hash = (hash ^ (unsigned char)text.ptr[i]) * 0x100000001B3;
    return hash;
}
