#include "base/utf8.h"

#include "base/alloc.h"

int32_t utf8_next(Str *rest)
{
    static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    Str text = *rest;
    unsigned char lead = (unsigned char)text.ptr[0];
    *rest = str_skip(text, 1);
    if (lead < 0x80)
        return lead;

    size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC2 || lead > 0xF4 || length > text.len)
        return UTF8_INVALID;
    int32_t code_point = lead & (0x7F >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.ptr[i] & 0xC0) != 0x80)
            return UTF8_INVALID;
        code_point = code_point << 6 | (text.ptr[i] & 0x3F);
    }
    bool surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    if (code_point < least[length] || code_point > 0x10FFFF || surrogate)
        return UTF8_INVALID;
    *rest = str_skip(text, length);
    return code_point;
}

size_t utf8_length(Str text)
{
    size_t count = 0;
    while (count < text.len && (unsigned char)text.ptr[count] < 0x80)
        count++;
    for (text = str_skip(text, count); text.len; count++)
        utf8_next(&text);
    return count;
}

#define LOOKALIKE(bytes, name, plain)                                                              \
    {                                                                                              \
        {bytes, sizeof(bytes) - 1}, name, plain                                                    \
    }

static const Lookalike lookalikes[] = {
    LOOKALIKE("\u201C", "typographic quote", "\""), LOOKALIKE("\u201D", "typographic quote", "\""),
    LOOKALIKE("\u201E", "typographic quote", "\""), LOOKALIKE("\u2018", "typographic quote", "'"),
    LOOKALIKE("\u2019", "typographic quote", "'"),  LOOKALIKE("\u00A0", "non-breaking space", " "),
    LOOKALIKE("\u202F", "non-breaking space", " "), LOOKALIKE("\u200B", "zero-width space", ""),
    LOOKALIKE("\u2013", "typographic dash", "-"),   LOOKALIKE("\u2014", "typographic dash", "-"),
    LOOKALIKE("\u2212", "typographic minus", "-"),
};

const Lookalike *utf8_find_lookalike(Str text, size_t *offset)
{
    for (size_t at = 0; at < text.len; at++) {
        if ((unsigned char)text.ptr[at] < 0xC2)
            continue;
        for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
            if (str_starts_with(str_skip(text, at), lookalikes[i].bytes)) {
                *offset = at;
                return &lookalikes[i];
            }
        }
    }
    return NULL;
}
