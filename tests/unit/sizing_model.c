#include "unit.h"

#include "sizing/sizing.h"
#include "sizing/timeline.h"

enum { QUANTUM = 128 };

static int64_t next_request(SizingModel *model, int64_t floor_mib, int64_t input_bytes)
{
    return sizing_ladder(model, (SizingQuery){input_bytes, QUANTUM, floor_mib}).step_mib[0];
}

/* Runs a job as the pool would, and returns its first request. */
static int64_t run_job(SizingModel *model, Observation job, int *retries)
{
    int64_t first_mib = next_request(model, 0, job.input_bytes);
    for (int64_t mib = first_mib; mib < job.peak_mib; ++*retries) {
        sizing_observe(model, (Observation){mib, job.run_s, job.input_bytes, true, job.job});
        mib = next_request(model, mib, job.input_bytes);
    }
    sizing_observe(model, job);
    return first_mib;
}

TEST(like_jobs_climb_quickly_and_settle_within_a_step)
{
    uint64_t seed = 1;
    for (int64_t need_mib = 20; need_mib < 9000; need_mib = need_mib * 3 / 2) {
        SizingModel *model = sizing_new();
        assert_int_equal(next_request(model, 0, 0), SIZING_FIRST_MIB);
        double run_s = random_below(&seed, 2) ? 0.2 : 600;
        int retries = 0;
        for (int64_t job = 1; job <= 30; job++) {
            Observation ran = {need_mib - (int64_t)random_below(&seed, 3), run_s, .job = job};
            int64_t asked_mib = run_job(model, ran, &retries);
            if (job > 20)
                assert_in_range(asked_mib, ran.peak_mib, (need_mib / QUANTUM + 2) * QUANTUM);
        }
        assert_in_range(retries, 0, 5);
        sizing_free(model);
    }
}

TEST(a_stop_is_never_taken_for_a_peak)
{
    SizingModel *model = sizing_new();
    for (int i = 0; i < 40; i++)
        sizing_observe(model, (Observation){i % 10 ? 1024 : 200, 600, .stopped = i % 10 != 0});
    SizingLadder ladder = sizing_ladder(model, (SizingQuery){.quantum_mib = QUANTUM});
    assert_true(ladder.step_mib[0] > 1024 + QUANTUM);
    sizing_free(model);
}

TEST(a_rare_large_job_does_not_raise_the_first_request)
{
    SizingModel *model = sizing_new();
    for (int i = 0; i < 200; i++)
        sizing_observe(model, (Observation){i % 25 == 3 ? 8000 : 500, 600});
    assert_int_equal(next_request(model, 0, 0), 512);
    assert_in_range(next_request(model, 1024, 0), 8000, 8500);
    sizing_free(model);
}

TEST(a_few_jobs_of_two_sizes_leave_no_wide_margin)
{
    const int64_t peaks_mib[] = {20000, 18000, 20010, 18010};
    SizingModel *model = sizing_new();
    for (size_t i = 0; i < COUNT_OF(peaks_mib); i++)
        sizing_observe(model, (Observation){peaks_mib[i], 600});
    assert_in_range(next_request(model, 0, 0), 20010, 20010 + 2 * QUANTUM);
    sizing_free(model);
}

TEST(input_sizes_guide_the_request)
{
    uint64_t seed = 2;
    SizingModel *model = sizing_new();
    for (int i = 0; i < 40; i++) {
        int64_t input = 1 + (int64_t)random_below(&seed, 1000);
        sizing_observe(model, (Observation){300 + 4 * input, 600, input});
    }
    assert_in_range(next_request(model, 0, 50), 500, 640);
    assert_in_range(next_request(model, 0, 2000), 8300, 9000);
    sizing_free(model);
}

TEST(a_change_in_the_jobs_is_followed)
{
    SizingModel *model = sizing_new();
    int retries = 0;
    for (int64_t job = 1; job <= 400; job++)
        run_job(model, (Observation){job <= 300 ? 100 : 3000, 60, .job = job}, &retries);
    assert_int_equal(next_request(model, 0, 0), 3072);
    assert_in_range(retries, 1, 50);
    sizing_free(model);
}

static int64_t any_size(uint64_t *seed)
{
    return (int64_t)random_below(seed, (uint64_t)1 << random_below(seed, 63));
}

TEST(any_history_gives_a_rising_ladder_of_whole_slots)
{
    uint64_t seed = 3;
    for (int round = 0; round < 8; round++) {
        SizingModel *model = sizing_new();
        for (int i = 0; i < 40; i++) {
            SizingQuery query = {any_size(&seed), 1 + any_size(&seed) % 5000,
                                 i % 2 ? any_size(&seed) % 1000000 : 0, i % 5 == 0};
            SizingLadder ladder = sizing_ladder(model, query);
            assert_in_range(ladder.count, 1, SIZING_MAX_STEPS);
            for (int step = 0; step < ladder.count; step++) {
                assert_true(ladder.step_mib[step] >
                            (step ? ladder.step_mib[step - 1] : query.floor_mib));
                assert_int_equal(ladder.step_mib[step] % query.quantum_mib, 0);
            }
            sizing_observe(model, (Observation){any_size(&seed), (double)any_size(&seed),
                                                any_size(&seed), random_below(&seed, 4) == 0});
        }
        sizing_free(model);
    }
}

TEST(a_timeline_is_parsed_and_drawn)
{
    Timeline timeline;
    AUTO_BUF Buf line = {0};
    assert_true(timeline_parse(STR("250:0,10,40,70"), &timeline));
    assert_int_equal(timeline.step_ms, 250);
    timeline_sparkline(&line, &timeline, 0);
    timeline_sparkline(&line, &timeline, 490);
    assert_str(buf_str(&line), "▁▂▅█▁▁▂▂");

    const char *broken[] = {"", "250", "250:", "0:1", "250:1,", "250:-1", "250:1,x"};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        assert_false(timeline_parse(str_from(broken[i]), &timeline));
    buf_clear(&line);
    for (int i = 0; i <= TIMELINE_MAX_POINTS; i++)
        buf_add_cstr(&line, i ? ",1" : "1:1");
    assert_false(timeline_parse(buf_str(&line), &timeline));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(like_jobs_climb_quickly_and_settle_within_a_step),
        cmocka_unit_test(a_stop_is_never_taken_for_a_peak),
        cmocka_unit_test(a_rare_large_job_does_not_raise_the_first_request),
        cmocka_unit_test(a_few_jobs_of_two_sizes_leave_no_wide_margin),
        cmocka_unit_test(input_sizes_guide_the_request),
        cmocka_unit_test(a_change_in_the_jobs_is_followed),
        cmocka_unit_test(any_history_gives_a_rising_ladder_of_whole_slots),
        cmocka_unit_test(a_timeline_is_parsed_and_drawn),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
