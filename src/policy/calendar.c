#include "policy/calendar.h"

#include "classad/eval.h"
#include "classad/print.h"

#include <inttypes.h>
#include <time.h>

enum { MINUTE_S = 60, HOUR_MINUTES = 60, SUNDAY_AGAIN = 7, DAY_S = 86400 };

/* The longest wait for 29 February. */
#define HORIZON_S (INT64_C(9) * 366 * DAY_S)

static const struct {
    int least, most;
} bounds[CRON_FIELD_COUNT] = {{0, 59}, {0, 23}, {1, 31}, {1, 12}, {0, SUNDAY_AGAIN}};

static const Name *field_name(CronField field)
{
    return field == CRON_MINUTE         ? NAME("CronMinute")
           : field == CRON_HOUR         ? NAME("CronHour")
           : field == CRON_DAY_OF_MONTH ? NAME("CronDayOfMonth")
           : field == CRON_MONTH        ? NAME("CronMonth")
                                        : NAME("CronDayOfWeek");
}

static bool read_item(uint64_t *allowed, CronField field, Str item)
{
    int64_t first = bounds[field].least, last = bounds[field].most, step = 1;
    Str range, step_text, from, to;
    if (str_cut(item, '/', &range, &step_text) && (!str_to_int(step_text, &step) || step < 1))
        return false;
    if (!str_equal(str_trim(range), STR("*"))) {
        bool is_range = str_cut(range, '-', &from, &to);
        if (!str_to_int(from, &first) || !str_to_int(is_range ? to : from, &last))
            return false;
    }
    if (first < bounds[field].least || first > last || last > bounds[field].most)
        return false;
    for (int64_t value = first; value <= last; value += MIN(step, last + 1))
        *allowed |= UINT64_C(1) << (field == CRON_DAY_OF_WEEK ? value % SUNDAY_AGAIN : value);
    return true;
}

bool cron_read_field(CronTable *table, CronField field, Str text, Error *err)
{
    uint64_t *allowed = &table->allowed[field];
    bool is_read = true;
    *allowed = 0;
    for (Str rest = text.len ? text : STR("*"), item; str_next_token(&rest, ",", &item);)
        is_read &= read_item(allowed, field, item);
    return (is_read && *allowed) ||
           fail(err, "it must be *, or numbers from %d to %d, as in 1,3-5 or */2",
                bounds[field].least, bounds[field].most);
}

static bool allows(const CronTable *table, CronField field, int value)
{
    return table->allowed[field] >> value & 1;
}

static bool allows_all(const CronTable *table, CronField field)
{
    uint64_t all = 0;
    read_item(&all, field, STR("*"));
    return table->allowed[field] == all;
}

/* As in cron, either kind of day will do if both are given. */
static bool allows_day(const CronTable *table, const struct tm *day)
{
    bool by_date = allows(table, CRON_DAY_OF_MONTH, day->tm_mday);
    bool by_week = allows(table, CRON_DAY_OF_WEEK, day->tm_wday);
    bool has_both = !allows_all(table, CRON_DAY_OF_MONTH) && !allows_all(table, CRON_DAY_OF_WEEK);
    return allows(table, CRON_MONTH, day->tm_mon + 1) &&
           (has_both ? by_date || by_week : by_date && by_week);
}

/* It steps through real time, so that a change of the clocks cannot turn it back. */
int64_t cron_next(const CronTable *table, int64_t time)
{
    enum { LAST_SAFE_HOUR = 22 }; /* a jump to it stays within a day that loses an hour */
    struct tm local;
    for (time_t at = time - time % MINUTE_S + MINUTE_S;
         at - time < HORIZON_S && localtime_r(&at, &local);) {
        int64_t minutes = HOUR_MINUTES - local.tm_min;
        if (!allows_day(table, &local))
            minutes += (int64_t)MAX(0, LAST_SAFE_HOUR - local.tm_hour) * HOUR_MINUTES;
        else if (allows(table, CRON_HOUR, local.tm_hour) &&
                 allows(table, CRON_MINUTE, local.tm_min))
            return at;
        else if (allows(table, CRON_HOUR, local.tm_hour))
            minutes = 1;
        at += minutes * MINUTE_S;
    }
    return 0;
}

bool calendar_has_cron(const Ad *job)
{
    for (CronField field = 0; field < CRON_FIELD_COUNT; field++) {
        if (ad_find(job, field_name(field), NULL))
            return true;
    }
    return false;
}

static bool next_by_cron(Eval *eval, int64_t after, int64_t *time, Error *why)
{
    CronTable table;
    for (CronField field = 0; field < CRON_FIELD_COUNT; field++) {
        AUTO_BUF Buf text = {0};
        Value value = eval_attr(eval, field_name(field));
        if (value.type != VALUE_UNDEFINED)
            value_print_bare(&text, value);
        if (!cron_read_field(&table, field, buf_str(&text), why))
            return fail_context(why, NO_ORIGIN, "%s", field_name(field)->text.ptr);
    }
    *time = cron_next(&table, after);
    return *time || fail(why, "The job's cron_* commands name a day that never comes");
}

/*
 * Times count from when the job became idle, so `time() + 60` does not recede. HTCondor takes a
 * slot ahead of time, which we do not; so with no window, a job that waits for room starts late.
 */
StartTiming calendar_timing(const Ad *job, int64_t now, int64_t *time, Error *why)
{
    bool is_cron = calendar_has_cron(job);
    if (!is_cron && !ad_find(job, NAME("DeferralTime"), NULL))
        return START_ANY_TIME;
    int64_t idle_since = MAX(0, MIN(ad_get_int(job, "EnteredCurrentStatus", now), now));
    int64_t window_s = MAX(0, MIN(ad_get_int(job, "DeferralWindow", 0), now));
    int64_t too_early = (window_s ? now : idle_since) - window_s - 1;
    Eval eval = {.arena = job->arena, .my = job, .now = idle_since};
    if (is_cron) {
        if (!next_by_cron(&eval, MAX(idle_since, too_early), time, why))
            return START_NEVER;
    } else if (!value_to_int(eval_attr(&eval, NAME("DeferralTime")), time) || *time < 0) {
        error_set(why, NO_ORIGIN, 0, "DeferralTime is not a time in seconds since 1970");
        return START_NEVER;
    } else if (ad_get_int(job, "NumJobStarts", 0) > 0 && *time <= now) {
        return START_ANY_TIME;
    } else if (*time <= too_early) {
        error_set(why, NO_ORIGIN, 0,
                  "Job missed deferred execution time by %" PRId64 " s; its deferral_window is "
                  "%" PRId64 " s",
                  now - *time, window_s);
        return START_MISSED;
    }
    return *time <= now ? START_DUE : START_LATER;
}
