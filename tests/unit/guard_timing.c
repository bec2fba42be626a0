#include "unit.h"

#include "base/units.h"
#include "guard/meter/pace.h"
#include "guard/meter/timeline.h"
#include "sizing/lease.h"

enum { MS = 1000000 };

TEST(a_timeline_fills_gaps_and_keeps_peaks)
{
    Timeline timeline = {0};
    AUTO_BUF Buf text = {0};
    timeline_add(&timeline, 10, 1);
    timeline_add(&timeline, 110, 9 * MIB);
    timeline_add(&timeline, 120, 3 * MIB);
    timeline_add(&timeline, 450, 5 * MIB);
    timeline_format(&text, &timeline);
    assert_str(buf_str(&text), "100:1,9,3,3,5");
}

TEST(a_timeline_of_a_year_is_short_and_has_its_spike)
{
    Timeline timeline = {0};
    int64_t day_ms = 86400000;
    timeline_add(&timeline, 0, MIB);
    timeline_add(&timeline, 200 * day_ms, 70 * MIB);
    timeline_add(&timeline, 200 * day_ms + 1, MIB);
    timeline_add(&timeline, 365 * day_ms, MIB);
    assert_in_range(timeline.count, TIMELINE_STEPS / 2, TIMELINE_STEPS);
    size_t spike = (size_t)(200 * day_ms / ((int64_t)100 << timeline.halvings));
    for (size_t i = 0; i < timeline.count; i++)
        assert_int_equal(timeline.peaks_mib[i], i == spike ? 70 : 1);
}

/* Follows a job that grows steadily from nothing, and gives how far past its limit it is seen. */
static int64_t overshoot_bytes(int64_t bytes_per_ms, Marks marks, int *readings)
{
    int64_t limit_bytes = MIN(marks.limit_bytes, marks.lease_bytes);
    Pace pace = pace_begin(2, 0);
    for (int64_t now_ns = 0;; ++*readings) {
        int64_t used_bytes = now_ns / 1000 * bytes_per_ms / 1000;
        if (used_bytes >= limit_bytes)
            return used_bytes - limit_bytes;
        now_ns += pace_sleep_ns(&pace, now_ns, used_bytes, marks, 1);
    }
}

TEST(a_growing_job_is_seen_near_its_limit_in_few_readings)
{
    uint64_t seed = 1;
    for (int i = 0; i < 500; i++) {
        int64_t bytes_per_ms = MIB + (int64_t)random_below(&seed, 5 * MIB);
        int readings = 0;
        assert_in_range(overshoot_bytes(bytes_per_ms, (Marks){512 * MIB, INT64_MAX}, &readings), 0,
                        MIB);
        assert_in_range(readings, 1, 250);
    }
}

TEST(a_lease_is_watched_less_often_and_passed_by_no_more_than_is_allowed_for)
{
    uint64_t seed = 1;
    for (int i = 0; i < 500; i++) {
        int64_t bytes_per_ms = MIB / 8 + (int64_t)random_below(&seed, 6 * MIB);
        int for_lease = 0, for_limit = 0;
        assert_in_range(overshoot_bytes(bytes_per_ms, (Marks){INT64_MAX, 64 * MIB}, &for_lease), 0,
                        (OVERSHOOT_MIB + 1) * MIB);
        overshoot_bytes(bytes_per_ms, (Marks){64 * MIB, INT64_MAX}, &for_limit);
        assert_true(2 * for_lease < for_limit);
    }
}

TEST(a_job_that_sits_at_its_limit_is_read_rarely_until_it_grows)
{
    Pace pace = pace_begin(2, 0);
    int64_t limit_bytes = 512 * MIB, later_ns = (int64_t)1000 * MS;
    Marks marks = {limit_bytes, INT64_MAX};
    assert_true(pace_sleep_ns(&pace, 0, limit_bytes - 2 * MIB, marks, 1) < MS);
    pace_note_cost(&pace, 20000);
    assert_in_range(pace_sleep_ns(&pace, later_ns, limit_bytes - 2 * MIB, marks, 1), 4 * MS,
                    5 * MS);
    pace.has_alarm = true;
    assert_true(pace_sleep_ns(&pace, later_ns, limit_bytes - 2 * MIB, marks, 1) > 20 * MS);
    assert_true(pace_sleep_ns(&pace, later_ns, limit_bytes - MIB, marks, 1) < MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_timeline_fills_gaps_and_keeps_peaks),
        cmocka_unit_test(a_timeline_of_a_year_is_short_and_has_its_spike),
        cmocka_unit_test(a_growing_job_is_seen_near_its_limit_in_few_readings),
        cmocka_unit_test(a_lease_is_watched_less_often_and_passed_by_no_more_than_is_allowed_for),
        cmocka_unit_test(a_job_that_sits_at_its_limit_is_read_rarely_until_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
