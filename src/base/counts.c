#include "base/counts.h"

#include <stdio.h>

ShortText count_text(size_t count)
{
    ShortText digits, grouped = {0};
    int length = snprintf(digits.text, sizeof digits.text, "%zu", count);
    for (int from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = digits.text[from];
    }
    return grouped;
}

ShortText counted(size_t count, const char *noun)
{
    ShortText text = count_text(count);
    size_t length = strlen(text.text);
    snprintf(text.text + length, sizeof text.text - length, " %s%s", noun, count == 1 ? "" : "s");
    return text;
}
