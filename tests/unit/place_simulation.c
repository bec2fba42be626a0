/* What must hold of any workload, and the speed that must be reached on plain ones. */
#include "unit.h"

#include "place/outlook.h"
#include "simulator.h"

#include <math.h>

enum { MEMORY_MIB = 1024, SEEDS = 150 };

static double draw(uint64_t *seed, double from, double to)
{
    return from + (to - from) * (double)random_below(seed, 1 << 20) / (1 << 20);
}

/* Curves of any form, whose siblings may be no guide to each other. */
static SimJobs draw_jobs(uint64_t *seed, unsigned terms_allowed, bool may_go_over)
{
    SimJobs jobs = {0};
    int programs = 1 + (int)random_below(seed, 4);
    for (int program = 0; program < programs; program++) {
        SimJob like = {.program = program, .cpus = 1 + (int64_t)random_below(seed, 2)};
        do
            like.terms = (Terms)random_below(seed, 3);
        while (!(terms_allowed >> like.terms & 1));
        like.request_mib = (int64_t)exp(draw(seed, log(8), log(MEMORY_MIB)));
        like.steps = 1 + (int)random_below(seed, MOST_STEPS);
        double top_mib = (double)like.request_mib - 1, seconds = exp(draw(seed, -5, 1));
        if (may_go_over && random_below(seed, 2)) {
            like.step_mib = random_below(seed, 2) ? MIN(2 * like.request_mib, MEMORY_MIB) : 0;
            top_mib = fmin(2 * top_mib, MEMORY_MIB - 1);
        }
        for (int step = 0; step < like.steps; step++)
            like.mib[step] = draw(seed, 0, top_mib);

        double spread = draw(seed, 0, 1);
        for (uint64_t count = 1 + random_below(seed, 25); count > 0; count--) {
            SimJob job = like;
            job.seconds = seconds * exp(draw(seed, -2, 2) * spread);
            for (int step = 0; step < job.steps; step++)
                job.mib[step] += spread * (draw(seed, 0, top_mib) - job.mib[step]);
            VEC_PUSH(&jobs, job);
            size_t other = random_below(seed, jobs.count);
            VEC_LAST(&jobs) = jobs.items[other];
            jobs.items[other] = job;
        }
    }
    double gap_s = random_below(seed, 2) ? 0 : draw(seed, 0, 0.1);
    for (size_t i = 0; i < jobs.count; i++)
        jobs.items[i].arrives_s = gap_s * (double)i;
    return jobs;
}

/* Returns the number of restarts. */
static int check_workloads(unsigned terms_allowed, bool may_go_over)
{
    int restarts = 0;
    for (uint64_t number = 0; number < SEEDS; number++) {
        uint64_t seed = number;
        AUTO_VEC SimJobs jobs = draw_jobs(&seed, terms_allowed, may_go_over);
        SimResult result = simulate(&jobs, (SimMachine){MEMORY_MIB, 2 << random_below(&seed, 6)});
        if (result.was_overdrawn || result.fullest_mib > MEMORY_MIB + 1e-6 || result.unfinished ||
            result.ceiling_restarts) {
            print_error(
                "seed %d: %g MiB at the fullest, %d unfinished, %d restarted under a ceiling\n",
                (int)number, result.fullest_mib, result.unfinished, result.ceiling_restarts);
            assert_true(false);
        }
        restarts += result.restarts;
    }
    return restarts;
}

TEST(jobs_within_their_requests_all_finish_with_no_restart)
{
    assert_int_equal(check_workloads(1 << TERMS_PACKED, false), 0);
    assert_int_equal(check_workloads(1 << TERMS_PACKED | 1 << TERMS_RESERVED, false), 0);
}

TEST(jobs_with_no_request_all_finish)
{
    assert_true(check_workloads(1 << TERMS_AUTO, false) > 0);
}

TEST(no_job_within_its_request_restarts_for_one_that_steps_borrows_or_has_none)
{
    assert_true(check_workloads(1 << TERMS_PACKED | 1 << TERMS_RESERVED | 1 << TERMS_AUTO, true) >
                0);
}

TEST(late_guards_and_slow_growth_restart_no_job_within_its_request)
{
    for (uint64_t number = 0; number < SEEDS; number++) {
        uint64_t seed = number;
        AUTO_VEC SimJobs jobs = draw_jobs(&seed, 1 << TERMS_PACKED, false);
        SimResult result = simulate(&jobs, (SimMachine){MEMORY_MIB, 16, 4, 0.6, 2});
        assert_int_equal(result.unfinished, 0);
        assert_int_equal(result.restarts, 0);
        assert_true(result.fullest_mib < MEMORY_MIB * 1.02);
    }
}

static void add_jobs(SimJobs *jobs, int count, SimJob job)
{
    job.cpus = 1;
    while (count-- > 0)
        VEC_PUSH(jobs, job);
}

static SimJob ramp(Terms terms, int64_t request_mib, double peak_mib, double seconds)
{
    SimJob job = {
        .terms = terms, .request_mib = request_mib, .seconds = seconds, .steps = MOST_STEPS};
    for (int step = 0; step < MOST_STEPS; step++)
        job.mib[step] = peak_mib * (step + 1) / MOST_STEPS;
    return job;
}

TEST(a_large_job_is_not_starved_by_a_stream_of_small_ones)
{
    for (Terms terms = TERMS_RESERVED; terms <= TERMS_AUTO; terms++) {
        AUTO_VEC SimJobs jobs = {0};
        uint64_t seed = 1;
        for (int i = 0; i < 1500; i++) {
            bool is_large = i % 100 == 50 && i < 300;
            add_jobs(&jobs, 1,
                     is_large ? ramp(terms, 1000, 990, 1)
                              : ramp(terms, 64, 60, draw(&seed, 0.5, 1.5)));
            VEC_LAST(&jobs).program = is_large;
        }
        SimResult result = simulate(&jobs, (SimMachine){MEMORY_MIB, 64});
        assert_int_equal(result.unfinished, 0);
        assert_in_range(result.most_passed, 0, 200);
    }
}

TEST(a_program_of_two_sizes_does_not_claim_the_whole_machine)
{
    Forecast forecast = {0};
    for (int i = 0; i < 8; i++)
        forecast_learn_timeline(&forecast, i % 2 ? STR("1000:2") : STR("1000:200"), 1000);
    assert_in_range(outlook_first_claim_mib(&(Evidence){&forecast, .limit_mib = MEMORY_MIB}, 0),
                    200, 400);
}

TEST(jobs_finish_beside_one_that_never_ends)
{
    for (Terms terms = TERMS_PACKED; terms <= TERMS_AUTO; terms++) {
        AUTO_VEC SimJobs jobs = {0};
        add_jobs(&jobs, 1, ramp(terms, 400, 390, INFINITY));
        jobs.items[0].program = 1;
        add_jobs(&jobs, 40, ramp(terms, 600, 500, 30));
        assert_int_equal(simulate(&jobs, (SimMachine){MEMORY_MIB, 64}).unfinished, 0);
    }
}

static SimJobs batch_of(SimJob like, int count, uint64_t seed)
{
    SimJobs jobs = {0};
    add_jobs(&jobs, count, like);
    VEC_EACH(job, &jobs)
        job->seconds *= draw(&seed, 0.6, 1.4);
    return jobs;
}

TEST(jobs_that_use_all_they_request_survive_guards_that_are_far_too_late)
{
    for (uint64_t seed = 0; seed < 10; seed++) {
        AUTO_VEC SimJobs jobs = batch_of(ramp(TERMS_PACKED, 256, 254, 3), 100, seed);
        assert_int_equal(simulate(&jobs, (SimMachine){MEMORY_MIB, 64, 12, 0.6, 2}).restarts, 0);
    }
}

TEST(a_batch_of_large_jobs_with_a_program_each_is_soon_known_to_be_large)
{
    AUTO_VEC SimJobs jobs = batch_of(ramp(TERMS_AUTO, 0, 12000, 600), 200, 1);
    VEC_EACH(job, &jobs)
        job->program = (int)(job - jobs.items);
    assert_in_range(simulate(&jobs, (SimMachine){65536, 16}).restarts, 0, 50);
}

/* Against packing by request, from a cold start. */
static double speed_up(SimJob like, int count, int64_t cpus)
{
    AUTO_VEC SimJobs jobs = batch_of(like, count, 7);
    double seconds = simulate(&jobs, (SimMachine){MEMORY_MIB, cpus}).seconds;
    VEC_EACH(job, &jobs)
        job->terms = TERMS_RESERVED;
    return simulate(&jobs, (SimMachine){MEMORY_MIB, cpus}).seconds / seconds;
}

TEST(packing_gains_where_it_can_and_loses_nothing_elsewhere)
{
    for (Terms terms = TERMS_PACKED; terms <= TERMS_AUTO; terms++) {
        assert_true(speed_up(ramp(terms, 256, 60, 3), 200, 64) > 3.5);
        assert_true(speed_up(ramp(terms, 256, 250, 3), 200, 64) > 1.25);
        assert_true(speed_up(ramp(terms, 256, 250, 3), 100, 2) > 0.99);
        SimJob full = {.terms = terms, .request_mib = 256, .seconds = 3, .steps = 1, .mib = {240}};
        assert_true(speed_up(full, 200, 64) > 0.95);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_within_their_requests_all_finish_with_no_restart),
        cmocka_unit_test(jobs_with_no_request_all_finish),
        cmocka_unit_test(no_job_within_its_request_restarts_for_one_that_steps_borrows_or_has_none),
        cmocka_unit_test(late_guards_and_slow_growth_restart_no_job_within_its_request),
        cmocka_unit_test(jobs_that_use_all_they_request_survive_guards_that_are_far_too_late),
        cmocka_unit_test(a_batch_of_large_jobs_with_a_program_each_is_soon_known_to_be_large),
        cmocka_unit_test(a_large_job_is_not_starved_by_a_stream_of_small_ones),
        cmocka_unit_test(a_program_of_two_sizes_does_not_claim_the_whole_machine),
        cmocka_unit_test(jobs_finish_beside_one_that_never_ends),
        cmocka_unit_test(packing_gains_where_it_can_and_loses_nothing_elsewhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
