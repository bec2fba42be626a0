#include "classad/times.h"

#include <math.h>

int64_t local_offset_seconds(int64_t epoch)
{
    struct tm fields;
    return localtime_r(&(time_t){epoch}, &fields) ? fields.tm_gmtoff : 0;
}

struct tm abstime_fields(Value time)
{
    time_t shifted;
    struct tm fields;
    if (__builtin_add_overflow(time.time.epoch, time.time.offset_seconds, &shifted) ||
        !gmtime_r(&shifted, &fields))
        return (struct tm){0};
    return fields;
}

static void print_abstime(Buf *out, Value time)
{
    struct tm fields = abstime_fields(time);
    long long minutes = llabs(time.time.offset_seconds / MINUTE_SECONDS);
    buf_printf(out, "%lld-%02d-%02dT%02d:%02d:%02d%c%02lld:%02lld", fields.tm_year + 1900LL,
               fields.tm_mon + 1, fields.tm_mday, fields.tm_hour, fields.tm_min, fields.tm_sec,
               time.time.offset_seconds > 0 ? '+' : '-', minutes / 60, minutes % 60);
}

static void print_reltime(Buf *out, double total)
{
    if (total < 0)
        buf_add_char(out, '-');
    total = fabs(total);
    long long whole = total < 0x1p63 ? (long long)total : 0;
    if (whole >= DAY_SECONDS)
        buf_printf(out, "%lld+", whole / DAY_SECONDS);
    if (whole >= HOUR_SECONDS)
        buf_printf(out, "%02lld:", whole % DAY_SECONDS / HOUR_SECONDS);
    if (whole >= MINUTE_SECONDS)
        buf_printf(out, "%02lld:", whole % HOUR_SECONDS / MINUTE_SECONDS);
    buf_printf(out, "%02g", fmod(total, MINUTE_SECONDS));
}

void time_print(Buf *out, Value time)
{
    if (time.type == VALUE_ABSTIME)
        print_abstime(out, time);
    else
        print_reltime(out, time.real);
}

/* Passes over separators, then takes a number of just `width` digits. */
static bool take_field(Str *rest, size_t width, int *field)
{
    while (rest->len && !ascii_is_digit(rest->ptr[0]))
        *rest = str_skip(*rest, 1);
    *field = 0;
    for (size_t i = 0; i < width; i++) {
        if (i == rest->len || !ascii_is_digit(rest->ptr[i]))
            return false;
        *field = *field * 10 + (rest->ptr[i] - '0');
    }
    *rest = str_skip(*rest, width);
    return true;
}

/* Takes "Z", "+02:00" or "-0500" from the end of `*text`. */
static bool take_zone(Str *text, int64_t *offset_seconds)
{
    *offset_seconds = 0;
    if (str_ends_with_nocase(*text, STR("Z"))) {
        text->len--;
        return true;
    }
    size_t length = text->len > 3 && text->ptr[text->len - 3] == ':' ? 6 : 5;
    if (text->len <= length)
        return false;
    Str zone = str_skip(*text, text->len - length);
    char sign = zone.ptr[0];
    int hours, minutes;
    if ((sign != '+' && sign != '-') || (length == 5 && !ascii_is_digit(zone.ptr[3])) ||
        !take_field(&zone, 2, &hours) || !take_field(&zone, 2, &minutes))
        return false;
    *offset_seconds =
        (int64_t)(hours * HOUR_SECONDS + minutes * MINUTE_SECONDS) * (sign == '-' ? -1 : 1);
    text->len -= length;
    return true;
}

Value abstime_parse(Str text)
{
    text = str_trim(text);
    int64_t offset_seconds;
    bool has_zone = take_zone(&text, &offset_seconds);
    struct tm fields = {.tm_mon = 1, .tm_mday = 1};
    if (!take_field(&text, 4, &fields.tm_year))
        return ERROR_VALUE;
    int *later[] = {&fields.tm_mon, &fields.tm_mday, &fields.tm_hour, &fields.tm_min,
                    &fields.tm_sec};
    for (size_t i = 0; i < COUNT_OF(later) && text.len; i++) {
        if (!take_field(&text, 2, later[i]))
            return ERROR_VALUE;
    }
    if (text.len || fields.tm_mon > 12 || fields.tm_mday > 31 || fields.tm_hour > 23 ||
        fields.tm_min > 59 || fields.tm_sec > 61)
        return ERROR_VALUE;

    fields.tm_year -= 1900;
    fields.tm_mon--;
    int64_t wall = timegm(&fields);
    if (!has_zone)
        offset_seconds = local_offset_seconds(wall - local_offset_seconds(wall));
    return value_abstime(wall - offset_seconds, offset_seconds);
}

static size_t count_colons(Str text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += text.ptr[i] == ':';
    return count;
}

/* The seconds in the unit that `rest` begins with; 0 if there is no such unit. */
static int unit_seconds(Str rest)
{
    switch (rest.len ? ascii_lower(rest.ptr[0]) : 's') {
    case '+':
    case 'd':
        return DAY_SECONDS;
    case 'h':
        return HOUR_SECONDS;
    case ':':
        return count_colons(rest) > 1 ? HOUR_SECONDS : MINUTE_SECONDS;
    case 'm':
        return MINUTE_SECONDS;
    case 's':
        return 1;
    default:
        return 0;
    }
}

/* "1+02:03:04.5", or "1d 2h 3m 4.5s". */
Value reltime_parse(Str text)
{
    text = str_trim(text);
    bool negative = str_starts_with(text, STR("-"));
    text = str_skip(text, negative);
    double total = 0;
    int last_unit = DAY_SECONDS + 1;
    do {
        size_t length = 0;
        while (length < text.len && (ascii_is_digit(text.ptr[length]) || text.ptr[length] == '.'))
            length++;
        Str rest = str_trim_left(str_skip(text, length));
        int unit = unit_seconds(rest);
        double count;
        if (!unit || unit >= last_unit || !str_to_double(str_slice(text, 0, length), &count))
            return ERROR_VALUE;
        total += count * unit;
        last_unit = unit;
        text = str_trim_left(str_skip(rest, 1));
    } while (text.len);
    return value_reltime(negative ? -total : total);
}
