#include "eventlog/spelling.h"

#include "sys/clock.h"

#include <math.h>
#include <stdio.h>

enum { DAY_S = 86400, HALF_YEAR_S = 183 * DAY_S };

void spell_padded(Buf *out, int64_t number, size_t width)
{
    char digits[20];
    size_t first = sizeof digits;
    for (uint64_t rest = (uint64_t)number; rest || sizeof digits - first < width; rest /= 10)
        digits[--first] = (char)('0' + rest % 10);
    buf_add(out, (Str){digits + first, sizeof digits - first});
}

static void spell_clock(Buf *out, int64_t seconds)
{
    spell_padded(out, seconds / 3600, 2);
    buf_add_char(out, ':');
    spell_padded(out, seconds / 60 % 60, 2);
    buf_add_char(out, ':');
    spell_padded(out, seconds % 60, 2);
}

void spell_time(Buf *out, int64_t epoch_ms, char separator)
{
    time_t epoch_s = epoch_ms / 1000;
    struct tm local = {0};
    localtime_r(&epoch_s, &local);
    spell_padded(out, local.tm_year + 1900, 4);
    buf_add_char(out, '-');
    spell_padded(out, local.tm_mon + 1, 2);
    buf_add_char(out, '-');
    spell_padded(out, local.tm_mday, 2);
    buf_add_char(out, separator);
    spell_clock(out, local.tm_hour * 3600 + local.tm_min * 60 + local.tm_sec);
}

static void spell_days(Buf *out, const char *label, int64_t seconds)
{
    seconds = MAX(seconds, 0);
    buf_add_cstr(out, label);
    buf_add_int(out, seconds / DAY_S);
    buf_add_char(out, ' ');
    spell_clock(out, seconds % DAY_S);
}

void spell_cpu_time(Buf *out, CpuTime time)
{
    spell_days(out, "Usr ", time.user_s);
    spell_days(out, ", Sys ", time.system_s);
}

ShortText spell_amount(double amount)
{
    ShortText spelt = {0};
    if (!(amount >= 0 && amount < 1e18))
        return spelt;
    if (amount == floor(amount))
        (void)snprintf(spelt.text, sizeof spelt.text, "%lld", (long long)amount);
    else
        (void)snprintf(spelt.text, sizeof spelt.text, "%.2f", amount);
    return spelt;
}

double parse_amount(Str text)
{
    double amount = 0;
    return str_to_double(text, &amount) && amount >= 0 && amount < 1e18 ? amount : AMOUNT_UNKNOWN;
}

bool take_prefix(Str *rest, const char *prefix)
{
    Str wanted = str_from(prefix);
    if (!str_starts_with(*rest, wanted))
        return false;
    *rest = str_skip(*rest, wanted.len);
    return true;
}

bool take_int(Str *rest, int64_t *number)
{
    size_t first = rest->len && rest->ptr[0] == '-', end = first;
    int64_t value = 0;
    for (; end < rest->len && end - first < 18 && ascii_is_digit(rest->ptr[end]); end++)
        value = value * 10 + (rest->ptr[end] - '0');
    if (end == first)
        return false;
    *number = first ? -value : value;
    *rest = str_skip(*rest, end);
    return true;
}

static bool take_field(Str *rest, int most, int *field)
{
    int64_t number = 0;
    if (!take_int(rest, &number) || number < 0 || number > most)
        return false;
    *field = (int)number;
    return true;
}

static bool take_clock(Str *rest, struct tm *time)
{
    return take_field(rest, 23, &time->tm_hour) && take_prefix(rest, ":") &&
           take_field(rest, 59, &time->tm_min) && take_prefix(rest, ":") &&
           take_field(rest, 60, &time->tm_sec);
}

static int64_t take_days(Str *rest, const char *label)
{
    struct tm time = {0};
    int days = 0;
    if (!take_prefix(rest, label) || !take_field(rest, INT32_MAX, &days) ||
        !take_prefix(rest, " ") || !take_clock(rest, &time))
        return 0;
    return (((int64_t)days * 24 + time.tm_hour) * 60 + time.tm_min) * 60 + time.tm_sec;
}

CpuTime parse_cpu_time(Str text)
{
    int64_t user_s = take_days(&text, "Usr ");
    return (CpuTime){user_s, take_days(&text, ", Sys ")};
}

/* The year is left at 0 if there is none. */
static bool take_date(Str *rest, int *year, int *month, int *day)
{
    if (!take_field(rest, 9999, month))
        return false;
    if (take_prefix(rest, "/"))
        return *month <= 12 && take_field(rest, 31, day);
    *year = *month;
    return take_prefix(rest, "-") && take_field(rest, 12, month) && take_prefix(rest, "-") &&
           take_field(rest, 31, day);
}

static int take_milliseconds(Str *rest)
{
    int milliseconds = 0;
    if (take_prefix(rest, "."))
        for (int place = 100; rest->len && ascii_is_digit(rest->ptr[0]); place /= 10) {
            milliseconds += place * (rest->ptr[0] - '0');
            *rest = str_skip(*rest, 1);
        }
    return milliseconds;
}

static int64_t start_of_hour(struct tm time, int year, bool utc)
{
    time.tm_year = year - 1900;
    time.tm_min = time.tm_sec = 0;
    time.tm_isdst = -1;
    return utc ? timegm(&time) : mktime(&time);
}

/* A log's first date is put within the last twelve months. */
static int64_t start_of_yearless_hour(const Calendar *calendar, struct tm time, bool utc)
{
    time_t near_s =
        calendar->last_epoch_s ? calendar->last_epoch_s : clock_epoch_s() - HALF_YEAR_S + DAY_S;
    struct tm near = {0};
    gmtime_r(&near_s, &near);
    int year = near.tm_year + 1900;
    int64_t epoch_s = start_of_hour(time, year, utc);
    if (llabs(epoch_s - near_s) <= HALF_YEAR_S)
        return epoch_s;
    return start_of_hour(time, epoch_s > near_s ? year - 1 : year + 1, utc);
}

bool take_time(Str *rest, Calendar *calendar, int64_t *epoch_ms)
{
    struct tm time = {0};
    int year = 0, month = 0;
    if (!take_date(rest, &year, &month, &time.tm_mday) ||
        !(take_prefix(rest, " ") || take_prefix(rest, "T")) || !take_clock(rest, &time))
        return false;
    time.tm_mon = month - 1;
    int milliseconds = take_milliseconds(rest);
    bool utc = take_prefix(rest, "Z");

    int64_t key =
        ((((int64_t)year * 13 + month) * 32 + time.tm_mday) * 24 + time.tm_hour) * 2 + utc;
    if (key != calendar->hour_key) {
        calendar->hour_key = key;
        calendar->hour_epoch_s =
            year ? start_of_hour(time, year, utc) : start_of_yearless_hour(calendar, time, utc);
    }
    calendar->last_epoch_s = calendar->hour_epoch_s + (int64_t)time.tm_min * 60 + time.tm_sec;
    *epoch_ms = calendar->last_epoch_s * 1000 + milliseconds;
    return true;
}
