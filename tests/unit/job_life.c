/* Whole lives of jobs, with no process, store or clock. */
#include "unit.h"

#include "classad/lines.h"
#include "job/job.h"
#include "job/ladder.h"

enum { MACHINE_MIB = 1024, MAX_EVICTIONS = 3 };

#define DOUBLING "TransformBody_RequestMemory = \"EVALSET RequestMemory RequestMemory * 2\"\n"

typedef struct {
    Arena arena;
    Machine machine;
    Site site;
    Job job;
    int32_t sequence;
} World;

static void begin(World *world, const char *lines)
{
    Arena *arena = &world->arena;
    world->machine = (Machine){.ad = ad_new(arena, NULL)};
    machine_add_resource(&world->machine, "Cpus", 2);
    machine_add_resource(&world->machine, "Memory", MACHINE_MIB);
    world->site = (Site){rules_default(arena), &world->machine, MAX_EVICTIONS, .now_ms = 1000000};

    Ad *cluster =
        ad_load(arena, STR("RequestMemory = 128\nJobStatus = 1\nUserLog = \"log\"\n"), NULL);
    world->job = (Job){.id = {1, 0}, .ad = ad_load(arena, str_from(lines), cluster)};
    job_admit(&world->site, &world->job);
    job_settle(&world->site, &world->job);
}

static void report(World *world, RunReport what)
{
    what.sequence = what.sequence ? what.sequence : ++world->sequence;
    job_take_report(&world->site, &world->job, &what);
    job_settle(&world->site, &world->job);
}

static void order(World *world)
{
    assert_true(world->job.startable);
    int mib = (int)world->job.need.of[RESOURCE_MEMORY];
    job_dispatch(&world->site, &world->job,
                 str_from(arena_printf(&world->arena, "MemoryProvisioned = %d\n", mib)));
    job_settle(&world->site, &world->job);
}

static void start(World *world)
{
    order(world);
    report(world, (RunReport){.kind = RUN_STARTED});
}

static void overrun(World *world)
{
    int64_t claim_mib = ad_get_int(world->job.ad, "MemoryProvisioned", 0);
    report(world, (RunReport){.kind = RUN_ENDED,
                              .ending = ENDED_BY_EVICTION,
                              .code = REASON_STARTD_HELD,
                              .subcode = 137,
                              .rule = STR("PREEMPT"),
                              .for_memory = true,
                              .used_mib = claim_mib + 1,
                              .claim_mib = claim_mib});
}

static size_t count_events(const Job *job, EventKind kind)
{
    size_t count = 0;
    VEC_EACH(event, &job->events)
        count += event->kind == kind;
    return count;
}

TEST(any_stop_for_memory_climbs_the_ladder_as_far_as_the_machine)
{
    World world = {0};
    begin(&world, DOUBLING);
    for (int64_t mib = 128; mib <= MACHINE_MIB; mib *= 2) {
        assert_int_equal(job_request_mib(world.job.ad, 1), mib);
        start(&world);
        overrun(&world);
    }
    assert_int_equal(world.job.state.status, JOB_HELD);
    assert_true(world.job.state.stalled);
    assert_non_null(
        strstr(ad_get_string(world.job.ad, "HoldReason", ""), "largest slot has 1024 MB"));
    assert_int_equal(count_events(&world.job, EVENT_HELD), 1);
    arena_free(&world.arena);
}

TEST(a_ladder_rounds_up_and_passes_over_steps_that_are_too_low)
{
    AUTO_ARENA Arena arena = {0};
    Ad *job = ad_load(
        &arena,
        STR("RequestMemory = 300\nSteps = {256, 300.5, 512}\n"
            "TransformBody_RequestMemory = \"EVALSET RequestMemory "
            "Steps[RetryRequestMemoryIndex?:0]"
            "\\nEVALSET RetryRequestMemoryIndex min({2, (RetryRequestMemoryIndex?:0) + 1})\"\n"),
        NULL);
    AUTO_BUF Buf text = {0};
    LadderPreview ladder = ladder_preview(job, 1);
    ladder_format(&text, &ladder);
    assert_string_equal(buf_cstr(&text), "300 MB, then 301 MB, 512 MB");
}

TEST(a_report_that_comes_again_does_nothing)
{
    World world = {0};
    begin(&world, "");
    start(&world);
    report(&world, (RunReport){.kind = RUN_SUSPENDED});
    report(&world, (RunReport){.kind = RUN_SUSPENDED, .sequence = world.sequence});
    for (int i = 0; i < 2; i++)
        report(&world, (RunReport){.kind = RUN_ENDED, .sequence = INT32_MAX});
    assert_true(world.job.leaves);
    assert_int_equal(count_events(&world.job, EVENT_SUSPENDED), 1);
    assert_int_equal(count_events(&world.job, EVENT_TERMINATED), 1);
    arena_free(&world.arena);
}

TEST(a_job_released_while_its_run_is_still_stopping_does_not_start_beside_it)
{
    World world = {0};
    begin(&world, "");
    start(&world);
    assert_true(job_hold(&world.site, &world.job, REASON_USER_REQUEST, 0, STR("wait")));
    assert_true(job_release(&world.site, &world.job, STR("go")));
    job_settle(&world.site, &world.job);
    assert_false(world.job.startable);
    report(&world, (RunReport){.kind = RUN_ENDED, .ending = ENDED_BY_ORDER});
    assert_true(world.job.startable);
    arena_free(&world.arena);
}

static void do_anything(World *world, uint64_t *seed)
{
    Job *job = &world->job;
    const Site *site = &world->site;
    world->site.now_ms += (int64_t)random_below(seed, 3000);
    uint64_t choice = random_below(seed, 40);
    if (job->startable && choice < 20)
        order(world);
    else if (job->state.run != RUN_OVER && choice < 10)
        report(world, (RunReport){.kind = RUN_STARTED});
    else if (job->state.run != RUN_OVER && choice < 14)
        overrun(world);
    else if (job->state.run != RUN_OVER && choice < 20)
        report(world, (RunReport){.kind = RUN_ENDED,
                                  .ending = (RunEnding)random_below(seed, ENDED_BY_LOSS + 1)});
    else if (choice < 25)
        job_hold(site, job, REASON_USER_REQUEST, 0, STR("hold"));
    else if (choice < 35)
        job_release(site, job, STR("release"));
    else if (choice < 39)
        job_vacate(site, job, REASON_VACATE_COMMAND, STR("vacate"));
    else
        job_remove(site, job, STR("remove"));
    job_settle(site, job);
}

TEST(whatever_happens_a_job_is_in_one_state_and_ends_once)
{
    for (uint64_t trial = 0; trial < 500; trial++) {
        World world = {0};
        const Job *job = &world.job;
        uint64_t seed = trial;
        begin(&world, trial % 2 ? DOUBLING : "");
        while (!job->leaves) {
            do_anything(&world, &seed);
            Tally tally = job_tally(job);
            assert_int_equal(ad_get_int(job->ad, "JobStatus", 0), job->state.status);
            assert_int_equal(tally_in_queue(&tally) + tally.succeeded + tally.removed, 1);
            assert_false(job->startable &&
                         (job->state.run != RUN_OVER || job->state.status != JOB_IDLE));
            assert_false(job_is_executing(job) && job->state.run == RUN_OVER);
            assert_true(job_request_mib(job->ad, 1) <= MACHINE_MIB);
        }
        assert_int_equal(job->state.run, RUN_OVER);
        assert_int_equal(count_events(job, EVENT_TERMINATED) + count_events(job, EVENT_ABORTED), 1);
        assert_int_equal(count_events(job, EVENT_EXECUTE), ad_get_int(job->ad, "NumJobStarts", 0));
        arena_free(&world.arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_stop_for_memory_climbs_the_ladder_as_far_as_the_machine),
        cmocka_unit_test(a_ladder_rounds_up_and_passes_over_steps_that_are_too_low),
        cmocka_unit_test(a_report_that_comes_again_does_nothing),
        cmocka_unit_test(a_job_released_while_its_run_is_still_stopping_does_not_start_beside_it),
        cmocka_unit_test(whatever_happens_a_job_is_in_one_state_and_ends_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
