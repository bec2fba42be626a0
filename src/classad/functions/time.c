/* The clock, the calendar and durations. */
#include "classad/functions/call.h"
#include "classad/times.h"

#include <math.h>

static Value local_time(int64_t epoch)
{
    return value_abstime(epoch, local_offset_seconds(epoch));
}

static Value epoch_now(Call *call)
{
    return value_int(evaluator_now(call->run));
}

static Value time_now(Call *call)
{
    return local_time(evaluator_now(call->run));
}

static Value zone_offset(Call *call)
{
    return value_reltime((double)time_now(call).time.offset_seconds);
}

static Value since_midnight(Call *call)
{
    struct tm now = abstime_fields(time_now(call));
    return value_reltime(now.tm_hour * HOUR_SECONDS + now.tm_min * MINUTE_SECONDS + now.tm_sec);
}

static int64_t whole_seconds(Value value)
{
    double real = 0;
    int64_t seconds = value.type == VALUE_INT ? value.integer : 0;
    if (value.type != VALUE_INT && coerce_to_real(value, &real))
        value_to_int(value_real(real), &seconds);
    return seconds;
}

static Value to_abstime(Call *call)
{
    if (!call->count)
        return time_now(call);
    Value given = call->args[0];
    Value time = given.type == VALUE_STRING    ? abstime_parse(given.string)
                 : given.type == VALUE_ABSTIME ? given
                                               : local_time(whole_seconds(given));
    if (call->count == 2 && time.type == VALUE_ABSTIME && given.type != VALUE_ABSTIME)
        time.time.offset_seconds = whole_seconds(call->args[1]);
    return time;
}

static Value to_reltime(Call *call)
{
    Value given = call->args[0];
    if (given.type == VALUE_STRING)
        return reltime_parse(given.string);
    if (given.type == VALUE_ABSTIME)
        return value_reltime((double)given.time.epoch);
    return value_reltime(given.type == VALUE_INT ? (double)given.integer : given.real);
}

typedef enum {
    YEAR,
    MONTH,
    DAY_OF_YEAR,
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    DAYS,
    HOURS,
    MINUTES,
    SECONDS
} Field;

static int64_t field_of(Value time, Field field)
{
    if (time.type == VALUE_RELTIME) {
        int64_t total = whole_seconds(time);
        int64_t fields[] = {[DAYS] = total / DAY_SECONDS,
                            [HOURS] = total % DAY_SECONDS / HOUR_SECONDS,
                            [MINUTES] = total % HOUR_SECONDS / MINUTE_SECONDS,
                            [SECONDS] = total % MINUTE_SECONDS};
        return fields[field];
    }
    struct tm wall = abstime_fields(time);
    int64_t fields[] = {
        [YEAR] = wall.tm_year + 1900LL, [MONTH] = wall.tm_mon + 1,    [DAY_OF_YEAR] = wall.tm_yday,
        [DAY_OF_MONTH] = wall.tm_mday,  [DAY_OF_WEEK] = wall.tm_wday, [HOURS] = wall.tm_hour,
        [MINUTES] = wall.tm_min,        [SECONDS] = wall.tm_sec};
    return fields[field];
}

static Value get_field(Call *call)
{
    return value_int(field_of(call->args[0], (Field)call->variant));
}

static void split_abstime(Ad *parts, Value time)
{
    ad_set_string(parts, "Type", "AbsoluteTime");
    ad_set_int(parts, "Year", field_of(time, YEAR));
    ad_set_int(parts, "Month", field_of(time, MONTH));
    ad_set_int(parts, "Day", field_of(time, DAY_OF_MONTH));
    ad_set_int(parts, "Hours", field_of(time, HOURS));
    ad_set_int(parts, "Minutes", field_of(time, MINUTES));
    ad_set_int(parts, "Seconds", field_of(time, SECONDS));
    ad_set_int(parts, "Offset", time.time.offset_seconds);
}

/* Only the first field that is not 0 has the sign. */
static void split_reltime(Ad *parts, double seconds)
{
    static const char *const names[] = {[DAYS] = "Days", [HOURS] = "Hours", [MINUTES] = "Minutes"};
    int sign = seconds < 0 ? -1 : 1;
    ad_set_string(parts, "Type", "RelativeTime");
    for (Field field = DAYS; field < SECONDS; field++) {
        int64_t count = field_of(value_reltime(fabs(seconds)), field);
        ad_set_int(parts, names[field], sign * count);
        sign = count ? 1 : sign;
    }
    ad_set_real(parts, "Seconds", sign * fmod(fabs(seconds), MINUTE_SECONDS));
}

static Value split_time(Call *call)
{
    enum { RECORD_BYTES = 2048 };
    if (!evaluator_spend_bytes(call->run, RECORD_BYTES))
        return ERROR_VALUE;
    Value time = call->args[0];
    Ad *parts = ad_new(call->run->eval->arena, NULL);
    if (time.type == VALUE_RELTIME)
        split_reltime(parts, time.real);
    else
        split_abstime(parts, time.type == VALUE_ABSTIME ? time : local_time(whole_seconds(time)));
    return evaluator_nest(call->run, call->scope, parts);
}

/* The reverse of splitTime. */
static struct tm joined_fields(const Ad *parts)
{
    struct tm fields = {.tm_year = (int16_t)ad_get_int(parts, "Year", 1900) - 1900,
                        .tm_mon = (int16_t)ad_get_int(parts, "Month", 1) - 1,
                        .tm_mday = (int16_t)ad_get_int(parts, "Day", 0),
                        .tm_hour = (int16_t)ad_get_int(parts, "Hours", 0),
                        .tm_min = (int16_t)ad_get_int(parts, "Minutes", 0),
                        .tm_sec = (int16_t)ad_get_int(parts, "Seconds", 0)};
    (void)timegm(&fields); /* for the days of the week and the year */
    return fields;
}

static Value format_time(Call *call)
{
    enum { LONGEST_BYTES = 1024 };
    Value time = call->count ? call->args[0] : epoch_now(call);
    struct tm fields;
    if (time.type == VALUE_ABSTIME)
        fields = abstime_fields(time);
    else if (time.type == VALUE_AD)
        fields = joined_fields(time.ad);
    else if (!localtime_r(&(time_t){whole_seconds(time)}, &fields))
        return ERROR_VALUE;
    AUTO_FREE char *text = xmalloc(LONGEST_BYTES);
    const char *format = call->count == 2 ? call->args[1].string.ptr : "%c";
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* strftime has no arguments to misread */
    size_t length = strftime(text, LONGEST_BYTES, format, &fields);
#pragma GCC diagnostic pop
    return call_string(call, (Str){text, length});
}

/* As relTime prints it, but the first field is not padded. */
static Value interval(Call *call)
{
    if (!coerce_to_real(call->args[0], &(double){0}))
        return ERROR_VALUE;
    AUTO_BUF Buf text = {0};
    time_print(&text, value_reltime((double)whole_seconds(call->args[0])));
    size_t first = text.ptr[0] == '-';
    if (text.ptr[first] != '0')
        return call_string(call, buf_str(&text));
    if (first)
        text.ptr[1] = '-';
    return call_string(call, str_skip(buf_str(&text), 1));
}

enum { TYPE_SECONDS = TYPE_INT | TYPE_REAL };

/* clang-format off */
const Function time_functions[] = {
    {"time",           0, 0, TYPE_INT,     {0}, ARGS_EXACT, epoch_now},
    {"currentTime",    0, 0, TYPE_ABSTIME, {0}, ARGS_EXACT, time_now},
    {"timeZoneOffset", 0, 0, TYPE_RELTIME, {0}, ARGS_EXACT, zone_offset},
    {"dayTime",        0, 0, TYPE_RELTIME, {0}, ARGS_EXACT, since_midnight},

    {"absTime",    0, 2, TYPE_ABSTIME, {TYPE_SECONDS | TYPE_STRING | TYPE_TIME, TYPE_SECONDS | TYPE_RELTIME}, ARGS_ERROR_FIRST, to_abstime},
    {"relTime",    1, 1, TYPE_RELTIME, {TYPE_SECONDS | TYPE_STRING | TYPE_TIME}, ARGS_ERROR_FIRST, to_reltime},
    {"splitTime",  1, 1, TYPE_AD,      {TYPE_SECONDS | TYPE_TIME}, ARGS_ERROR_FIRST, split_time},
    {"formatTime", 0, 2, TYPE_STRING,  {TYPE_SECONDS | TYPE_ABSTIME | TYPE_AD, TYPE_STRING}, ARGS_EXACT, format_time},
    {"interval",   1, 1, TYPE_STRING,  {TYPE_SCALAR}, ARGS_EXACT, interval},

    {"getYear",       1, 1, TYPE_INT, {TYPE_ABSTIME}, ARGS_EXACT, get_field, YEAR},
    {"getMonth",      1, 1, TYPE_INT, {TYPE_ABSTIME}, ARGS_EXACT, get_field, MONTH},
    {"getDayOfYear",  1, 1, TYPE_INT, {TYPE_ABSTIME}, ARGS_EXACT, get_field, DAY_OF_YEAR},
    {"getDayOfMonth", 1, 1, TYPE_INT, {TYPE_ABSTIME}, ARGS_EXACT, get_field, DAY_OF_MONTH},
    {"getDayOfWeek",  1, 1, TYPE_INT, {TYPE_ABSTIME}, ARGS_EXACT, get_field, DAY_OF_WEEK},
    {"getDays",       1, 1, TYPE_INT, {TYPE_RELTIME}, ARGS_EXACT, get_field, DAYS},
    {"getHours",      1, 1, TYPE_INT, {TYPE_TIME},    ARGS_EXACT, get_field, HOURS},
    {"getMinutes",    1, 1, TYPE_INT, {TYPE_TIME},    ARGS_EXACT, get_field, MINUTES},
    {"getSeconds",    1, 1, TYPE_INT, {TYPE_TIME},    ARGS_EXACT, get_field, SECONDS},
    {0},
};
/* clang-format on */
