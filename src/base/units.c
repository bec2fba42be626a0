#include "base/units.h"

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
