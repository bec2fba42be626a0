#include "policy/calendar.h"
#include "policy_fixture.h"

#include <stdlib.h>
#include <time.h>

enum { NEW_YEAR_2027 = 1798761600 }; /* a Friday */

/* `fields` are as in a crontab. */
static CronTable table_of(const char *fields)
{
    CronTable table;
    Str rest = str_from(fields), text;
    Error err;
    for (CronField field = 0; str_next_token(&rest, " ", &text); field++)
        assert_true(cron_read_field(&table, field, text, &err));
    return table;
}

static void assert_next(const char *zone, const char *fields, int64_t after, const char *expected)
{
    setenv("TZ", zone, 1);
    tzset();
    CronTable table = table_of(fields);
    time_t next = cron_next(&table, after);
    char text[32];
    strftime(text, sizeof text, "%F %R", localtime(&next));
    assert_string_equal(text, expected);
}

static void finds_the_next_minute(void **state)
{
    (void)state;
    assert_next("UTC0", "* * * * *", NEW_YEAR_2027, "2027-01-01 00:01");
    assert_next("UTC0", "10-40/15,2 * * * *", NEW_YEAR_2027 + 11 * 60, "2027-01-01 00:25");
    assert_next("UTC0", "0 0 * * 7", NEW_YEAR_2027, "2027-01-03 00:00");
    assert_next("UTC0", "0 0 20 * 1", NEW_YEAR_2027, "2027-01-04 00:00");
    assert_next("UTC0", "59 23 29 2 *", NEW_YEAR_2027, "2028-02-29 23:59");
    assert_next("IST-5:30", "0 6 * * *", NEW_YEAR_2027, "2027-01-01 06:00");
    assert_next("CET-1CEST,M3.5.0,M10.5.0/3", "0 0 29 3 *", NEW_YEAR_2027, "2027-03-29 00:00");
    assert_next("CET-1CEST,M3.5.0,M10.5.0/3", "30 2 28,29 3 *", NEW_YEAR_2027, "2027-03-29 02:30");
}

static void a_cron_job_counts_from_when_it_became_idle(void **state)
{
    Fixture *fixture = given(state, "", "CronMinute = \"*/10\"\nEnteredCurrentStatus = 6000\n");
    const Ad *job = fixture->subject.job;
    int64_t time;
    Error why;
    setenv("TZ", "UTC0", 1);
    tzset();
    assert_int_equal(calendar_timing(job, 6599, &time, &why), START_LATER);
    assert_int_equal(calendar_timing(job, 6900, &time, &why), START_DUE);
    assert_int_equal(time, 6600);

    Ad *strict = ad_new(&fixture->arena, job);
    ad_set_int(strict, "DeferralWindow", 60);
    assert_int_equal(calendar_timing(strict, 6660, &time, &why), START_DUE);
    assert_int_equal(calendar_timing(strict, 6661, &time, &why), START_LATER);
    assert_int_equal(time, 7200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_the_next_minute),
        POLICY_TEST(a_cron_job_counts_from_when_it_became_idle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
