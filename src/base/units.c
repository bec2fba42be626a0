#include "base/units.h"

#include "base/alloc.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* The bytes that a suffix stands for, or 0 if it is not a unit. */
static int64_t suffix_bytes(Str suffix)
{
    if (str_is(suffix, "B"))
        return 1;
    ptrdiff_t power = str_find_char(STR("KMGTP"), ascii_upper(suffix.ptr[0]));
    Str rest = str_skip(suffix, 1);
    if (power < 0 || !(rest.len == 0 || str_is(rest, "B") || str_is(rest, "iB")))
        return 0;
    return KIB << (10 * power);
}

bool size_parse(Str text, int64_t unit_bytes, int64_t *size)
{
    text = str_trim(text);
    size_t digits = 0;
    while (digits < text.len && (ascii_is_digit(text.ptr[digits]) || text.ptr[digits] == '.'))
        digits++;
    Str suffix = str_trim(str_skip(text, digits));
    int64_t scale = suffix.len ? suffix_bytes(suffix) : unit_bytes;

    double number;
    if (scale == 0 || !str_to_double(str_slice(text, 0, digits), &number))
        return false;
    double bytes = number * (double)scale;
    if (bytes > (double)(TIB << 20))
        return false;
    *size = (int64_t)ceil(bytes / (double)unit_bytes);
    return true;
}

ShortText size_text(int64_t bytes)
{
    ShortText out;
    if (bytes < MIB) {
        snprintf(out.text, sizeof out.text, "%" PRId64 " KB", divide_up(bytes, KIB));
    } else if (bytes <= GIB - MIB) {
        snprintf(out.text, sizeof out.text, "%" PRId64 " MB", divide_up(bytes, MIB));
    } else {
        double count = (double)bytes / (double)(bytes < TIB ? GIB : TIB);
        snprintf(out.text, sizeof out.text, "%.*g %s", count < 999.5 ? 3 : 7,
                 count < 999.5 ? count : round(count), bytes < TIB ? "GB" : "TB");
    }
    return out;
}

ShortText size_argument(int64_t size_mib)
{
    ShortText out;
    bool whole_gib = size_mib > 0 && size_mib % 1024 == 0;
    snprintf(out.text, sizeof out.text, "%" PRId64 "%s", whole_gib ? size_mib / 1024 : size_mib,
             whole_gib ? "GB" : "MB");
    return out;
}

static double unit_seconds(Str unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"seconds", 1}, {"secs", 1},     {"minutes", 60},
                 {"mins", 60},   {"hours", 3600}, {"days", 86400}};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (str_starts_with_nocase(str_from(units[i].name), unit))
            return units[i].seconds;
    }
    return 0;
}

bool duration_parse(Str text, int64_t *duration_ms)
{
    const double longest_s = 3650 * 86400.0;
    double total_s = 0;
    text = str_trim(text);
    for (bool is_first = true; is_first || text.len; is_first = false) {
        size_t digits = 0;
        while (digits < text.len && (ascii_is_digit(text.ptr[digits]) || text.ptr[digits] == '.'))
            digits++;
        size_t end = digits;
        while (end < text.len && (ascii_is_alpha(text.ptr[end]) || text.ptr[end] == ' '))
            end++;
        Str unit = str_trim(str_slice(text, digits, end));
        double count, each_s = unit_seconds(unit);
        bool is_alone = is_first && end == text.len;
        if (!str_to_double(str_slice(text, 0, digits), &count) || each_s == 0 ||
            (!unit.len && !is_alone))
            return false;
        total_s += count * each_s;
        text = str_skip(text, end);
    }
    *duration_ms = (int64_t)ceil(fmin(total_s, longest_s) * 1000);
    return total_s <= longest_s;
}

ShortText duration_text(double seconds)
{
    enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };
    ShortText out;
    int whole = (int)lround(fmin(fmax(seconds, 0), INT32_MAX));
    if (seconds < 9.95)
        snprintf(out.text, sizeof out.text, "%.1f s", fmax(seconds, 0));
    else if (whole < MINUTE)
        snprintf(out.text, sizeof out.text, "%d s", whole);
    else if (whole < HOUR)
        snprintf(out.text, sizeof out.text, "%d min %d s", whole / MINUTE, whole % MINUTE);
    else if (whole < DAY)
        snprintf(out.text, sizeof out.text, "%d h %d min", whole / HOUR, whole % HOUR / MINUTE);
    else
        snprintf(out.text, sizeof out.text, "%d d %d h", whole / DAY, whole % DAY / HOUR);
    return out;
}
