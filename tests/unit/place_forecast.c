#include "unit.h"

#include "place/gain.h"
#include "place/outlook.h"

#include <math.h>

/* Jobs of 16 s that hold a tenth of their peak for three quarters of it. */
static Forecast late_program(const int64_t *peaks_mib, size_t count)
{
    Forecast forecast = {0};
    for (size_t i = 0; i < 8 * count; i++) {
        Trace run = {0};
        trace_extend(&run, peaks_mib[i % count] / 10, 12000);
        trace_extend(&run, peaks_mib[i % count], 16000);
        forecast_learn(&forecast, &run, peaks_mib[i % count]);
    }
    return forecast;
}

static double mean_in(const Outlook *outlook, double ahead_ms)
{
    return outlook->mean_mib[lround(2 * log2(ahead_ms / 8))];
}

TEST(a_trace_keeps_its_area_at_any_length)
{
    Trace trace = {0};
    trace_extend(&trace, 10, 3);
    assert_int_equal(lround(trace_mean_mib(&trace, 0.25, 0.5)), 10);
    trace_extend(&trace, 10, (int64_t)1 << 32);
    trace_extend(&trace, 30, (int64_t)1 << 33);
    assert_int_equal(lround(trace_mean_mib(&trace, 0, 0x1p33)), 20);
    assert_int_equal(lround(trace_mean_mib(&trace, 0x1p32, 0x1p33)), 30);
}

TEST(a_timeline_teaches_the_curve)
{
    Forecast forecast = {0};
    assert_false(forecast_learn_timeline(&forecast, STR("100:"), 400));
    assert_int_equal(forecast.finished, 0);
    assert_true(forecast_learn_timeline(&forecast, STR("100:100,100,100,500"), 400));
    assert_int_equal(lround(forecast_mean_mib(&forecast)), 200);
    assert_int_equal(lround(forecast_run_ms(&forecast)), 400);
}

TEST(a_forecast_survives_as_text_and_bad_text_changes_nothing)
{
    Forecast forecast = late_program((int64_t[]){500, 2000}, 2), read = {0};
    AUTO_BUF Buf text = {0};
    AUTO_BUF Buf again = {0};
    forecast_format(&text, &forecast);
    assert_true(forecast_parse(buf_str(&text), &read));
    assert_true(fabs(forecast_mean_mib(&read) / forecast_mean_mib(&forecast) - 1) < 0.01);

    assert_false(forecast_parse(str_slice(buf_str(&text), 0, text.len / 2), &read));
    assert_false(forecast_parse(STR("2 1"), &read));
    assert_false(forecast_parse(STR(""), &read));
    forecast_format(&again, &read);
    assert_str(buf_str(&again), buf_cstr(&text));
    buf_add(&text, STR(" 1"));
    assert_false(forecast_parse(buf_str(&text), &read));
}

TEST(an_outlook_follows_the_curve_and_ends)
{
    Forecast forecast = late_program((int64_t[]){1000}, 1);
    Outlook outlook;
    outlook_compute(&outlook, &(Evidence){&forecast, 8000, true}, 0);
    assert_in_range(mean_in(&outlook, 1000), 95, 105);
    assert_in_range(mean_in(&outlook, 12000), 300, 1000);
    assert_int_equal(mean_in(&outlook, 60000), 0);
    assert_int_equal(outlook.claim_mib, 8000);
}

TEST(early_use_tells_a_large_job_from_a_small_one)
{
    Forecast forecast = late_program((int64_t[]){200, 1000, 5000}, 3);
    Outlook small, large;
    Evidence job = {&forecast, 64000, .worked_ms = 2000, .used_mib = 20, .mean_mib = 20};
    outlook_compute(&small, &job, 0);
    job.mean_mib = 500;
    job.used_mib = 500;
    outlook_compute(&large, &job, 0);
    assert_in_range(small.claim_mib, 200, 300);
    assert_in_range(large.claim_mib, 5000, 7500);
}

TEST(a_job_that_has_only_just_started_is_not_taken_for_a_small_one)
{
    Forecast forecast = late_program((int64_t[]){200, 1000, 5000}, 3);
    Outlook fresh, young;
    outlook_compute(&fresh, &(Evidence){&forecast, 64000}, 0);
    outlook_compute(
        &young, &(Evidence){&forecast, 64000, .worked_ms = 100, .used_mib = 5, .mean_mib = 3}, 0);
    assert_int_equal(young.claim_mib, fresh.claim_mib);
}

TEST(a_request_is_believed_until_running_siblings_stay_steady)
{
    Forecast forecast = {0};
    Evidence job = {&forecast, 8192, true};
    assert_int_equal(outlook_likely_peak_mib(&job, 0), 8192);
    forecast_note_start(&forecast, 0);
    forecast_note_use(&forecast, 128, 10);
    assert_in_range(outlook_likely_peak_mib(&job, 60000), 950, 1100);
    forecast_note_use(&forecast, 256, 60000);
    assert_int_equal(outlook_likely_peak_mib(&job, 60000), 8192);
}

TEST(the_gain_is_bounded_by_cpus_and_by_the_jobs_there_are)
{
    Forecast forecast = {0};
    GainGroup group = {&forecast, {{1, 8192}}, 16};
    assert_true(gain_estimate(&(Amounts){{16, 16384}}, &group, 1) == 1);
    assert_true(forecast_learn_timeline(&forecast, STR("1000:284"), 1000));
    assert_true(gain_estimate(&(Amounts){{16, 16384}}, &group, 1) == 8);
    assert_true(gain_estimate(&(Amounts){{4, 16384}}, &group, 1) == 2);
    assert_true(gain_estimate(&(Amounts){{16, 8192}}, &group, 1) == 1);
    group.most_at_once = 4;
    assert_true(gain_estimate(&(Amounts){{16, 16384}}, &group, 1) == 2);
    group.count = 2;
    assert_true(gain_estimate(&(Amounts){{16, 16384}}, &group, 1) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_trace_keeps_its_area_at_any_length),
        cmocka_unit_test(a_timeline_teaches_the_curve),
        cmocka_unit_test(a_forecast_survives_as_text_and_bad_text_changes_nothing),
        cmocka_unit_test(an_outlook_follows_the_curve_and_ends),
        cmocka_unit_test(early_use_tells_a_large_job_from_a_small_one),
        cmocka_unit_test(a_job_that_has_only_just_started_is_not_taken_for_a_small_one),
        cmocka_unit_test(a_request_is_believed_until_running_siblings_stay_steady),
        cmocka_unit_test(the_gain_is_bounded_by_cpus_and_by_the_jobs_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
