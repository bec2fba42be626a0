/* The whole pool, with a real store and no process: its engines and its machine are fakes. */
#include "unit.h"

#include "base/wire.h"
#include "place/node.h"
#include "policy/verdict.h"
#include "pool/pool.h"
#include "store/reader.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include "fake_engine.h"

#include <unistd.h>

#define PACKED "PlimsollPack = true\n"
#define AUTO "PlimsollAutoMemory = true\nRequestMemory = 128\n"
#define DOUBLING "TransformBody_RequestMemory = \"EVALSET RequestMemory RequestMemory * 2\"\n"

static struct {
    char home[32];
    Loop *loop;
    Settings *settings;
    Pool *pool;
    MachineMemory memory;
    int32_t clusters;
    int64_t tokens;
} world;

static void check_answer(void *context, CallerId caller, Str frame)
{
    (void)context, (void)caller;
    Reply reply;
    Error err;
    assert_true(reply_decode(frame, &reply, &err));
    assert_str(reply.error, "");
}

static void drop_line(void *context, const char *line)
{
    (void)context, (void)line;
}

static MachineMemory measure(void *context)
{
    (void)context;
    return world.memory;
}

static void report_use(FakeRun *run, bool is_held, bool confirms)
{
    fake_report(run,
                (RunReport){.kind = RUN_LEASE,
                            .lease = {run->used_mib, run->lease_mib, is_held, is_held, confirms}});
}

/* Until neither the pool nor a guard has more to say. */
static void settle(void)
{
    Error err;
    for (bool is_busy = true; is_busy;) {
        assert_true(pool_work(world.pool, &err));
        is_busy = pool_has_work_in_hand(world.pool);
        for (size_t i = 0; i < fake.runs.count; i++) {
            FakeRun *run = fake.runs.items[i];
            if (run->has_ended)
                continue;
            is_busy |= !run->sequence || run->must_confirm;
            if (!run->sequence)
                fake_report(run, (RunReport){.kind = RUN_STARTED});
            if (run->must_confirm)
                report_use(run, run->must_confirm = false, true);
        }
    }
}

/* Lets the pool's timers run, for as long as it takes. */
#define AWAIT(condition)                                                                           \
    for (settle(); !(condition); settle())                                                         \
    loop_turn(world.loop, true)

static void open_pool(const char *knobs)
{
    Error err;
    AUTO_BUF Buf findings = {0};
    const char *path = path_join(&fake.arena, world.home, "config");
    const char *config = arena_printf(
        &fake.arena, "PLIMSOLL_ENGINE = here\nNUM_CPUS = 8\nMEMORY = 1024\n%s\n", knobs);
    assert_true(file_replace(path, str_from(config), 0600, FILE_ATOMIC, &err));
    setenv("CONDOR_CONFIG", path, true);
    pool_close(world.pool);
    settings_free(world.settings);
    assert_non_null(world.settings = settings_load(world.home, fake_kinds, &findings, &err));
    PoolHost host = {world.home,         .loop = world.loop,     .engines = fake_kinds,
                     .measure = measure, .answer = check_answer, .log = drop_line};
    assert_non_null(world.pool = pool_open(&host, world.settings, &err));
}

static int set_up(void **state)
{
    (void)state;
    Error err;
    alarm(120);
    world = (__typeof__(world)){"/tmp/pool-XXXXXX", loop_new(&err), .memory.spare_mib = 1 << 20};
    return !mkdtemp(world.home);
}

static int tear_down(void **state)
{
    (void)state;
    Error err;
    pool_close(world.pool);
    settings_free(world.settings);
    loop_free(world.loop);
    arena_free(&fake.arena);
    memset(&fake, 0, sizeof fake);
    return !folder_remove(world.home, &err);
}

static void ask(Request request, Intake **intake)
{
    request.token = world.tokens;
    pool_serve(world.pool, 1, &request, intake);
}

/* Gives the first job. */
static JobId submit(int count, const char *lines)
{
    Intake *intake = NULL;
    AUTO_BUF Buf deltas = {0};
    for (int i = 0; i < count; i++)
        wire_put_str(&deltas, STR(""));
    const char *ad = arena_printf(&fake.arena,
                                  "Cmd = \"/bin/job\"\nJobUniverse = 5\nRequestCpus = 1\n"
                                  "Requirements = true\n%s",
                                  lines);
    world.tokens++;
    ask((Request){REQUEST_RESERVE, .count = 1}, &intake);
    ask((Request){REQUEST_CLUSTER, .cluster = ++world.clusters, .text = str_from(ad)}, &intake);
    ask((Request){REQUEST_JOBS, .text = buf_str(&deltas)}, &intake);
    ask((Request){REQUEST_COMMIT, .count = count}, &intake);
    settle();
    return (JobId){world.clusters, 0};
}

/* As a reader sees it, once the pool has committed. */
static int64_t attribute(JobId job, const char *name)
{
    Error err;
    const ScannedJob *found;
    AWAIT(pool_is_committed(world.pool));
    StoreReader *reader = store_reader_open(world.home, &err);
    JobScan *scan = job_scan_open(reader, (ScanSpec){SCAN_QUEUE, job});
    assert_true(job_scan_next(scan, &found, &err) && found);
    int64_t value = ad_get_int(found->ad, name, 0);
    job_scan_close(scan);
    store_reader_close(reader);
    return value;
}

static void end(JobId job, RunEnding ending)
{
    FakeRun *run = fake_run(job);
    const char *usage =
        arena_printf(&fake.arena, "MemoryUsage = %d\nMemoryTimeline = \"1000:%d\"\n",
                     (int)run->used_mib, (int)run->used_mib);
    fake_report(run, (RunReport){.kind = RUN_ENDED,
                                 .ending = ending,
                                 .attributes = str_from(usage),
                                 .reason = STR("The test ended it")});
    settle();
}

/* Grows the job as far as its guard would let it. Returns whether that is all the way. */
static bool grow(JobId job, int64_t mib)
{
    FakeRun *run = fake_run(job);
    for (int64_t before_mib = -1; run->lease_mib + run->limit_mib > before_mib;) {
        before_mib = run->lease_mib + run->limit_mib;
        bool has_lease = run->lease_mib && run->lease_mib != run->limit_mib;
        int64_t most_mib = has_lease ? run->lease_mib - OVERSHOOT_MIB : run->limit_mib + 1;
        run->used_mib = MIN(mib, most_mib);
        if (run->lease_mib)
            report_use(run, has_lease && mib >= most_mib, false);
        if (run->used_mib > run->limit_mib)
            fake_report(run, (RunReport){.kind = RUN_WANTS_MEMORY, .used_mib = run->used_mib});
        settle();
        if (mib < most_mib)
            return true;
    }
    return false;
}

static int64_t leased_mib(void)
{
    int64_t sum = 0;
    VEC_EACH(run, &fake.runs)
        sum += (*run)->has_ended ? 0 : (*run)->lease_mib ?: (*run)->limit_mib;
    return sum;
}

static size_t running(void)
{
    return fake_count(&fake_kinds[0]);
}

/* One job of the program runs to its end, having used so much. */
static void teach(int64_t mib)
{
    JobId job = submit(1, "RequestMemory = 1024\n");
    fake_run(job)->used_mib = mib;
    end(job, ENDED_BY_EXIT);
}

TEST(jobs_that_are_not_packed_keep_their_whole_reservation)
{
    open_pool("");
    teach(20);
    JobId job = submit(5, "RequestMemory = 512\n");
    assert_int_equal(running(), 2);
    assert_int_equal(fake_run(job)->lease_mib, 0);
    end(job, ENDED_BY_EXIT);
    assert_non_null(fake_run((JobId){job.cluster, 2}));
    assert_int_equal(running(), 2);
}

TEST(packed_jobs_fill_the_machine_by_what_a_sibling_used_under_an_earlier_service)
{
    open_pool("");
    teach(20);
    open_pool("PLIMSOLL_PACK = true");
    JobId job = submit(20, "RequestMemory = 512\n");
    AWAIT(running() == 8);
    assert_true(leased_mib() <= 1024);
    assert_int_equal(fake_run(job)->limit_mib, 512);
    assert_int_equal(attribute(job, "MemoryProvisioned"), 512);
}

TEST(a_job_may_refuse_to_be_packed)
{
    open_pool("PLIMSOLL_PACK = true");
    teach(20);
    submit(5, "RequestMemory = 512\nPlimsollPack = false\n");
    assert_int_equal(running(), 2);
}

/* Two of 768 MiB. The first uses 600, and the second is held short of that. */
static void crowd(JobId *first, JobId *second)
{
    open_pool("");
    teach(20);
    *first = submit(2, PACKED "RequestMemory = 768\n");
    *second = (JobId){first->cluster, 1};
    AWAIT(running() == 2);
    AWAIT(grow(*first, 600));
    assert_false(grow(*second, 600));
    assert_true(leased_mib() <= 1024);
}

TEST(a_packed_job_waits_for_room_and_is_not_killed)
{
    JobId first, second;
    crowd(&first, &second);
    AWAIT(grow(first, 760));
    assert_false(fake_run(first)->is_stopped || fake_run(second)->is_stopped);
    end(first, ENDED_BY_EXIT);
    assert_true(grow(second, 760));
}

TEST(the_next_service_takes_up_the_leases_that_the_guards_have)
{
    JobId first, second;
    crowd(&first, &second);
    open_pool("");
    assert_false(grow(second, 600));
    assert_true(leased_mib() <= 1024);
    assert_false(fake_run(first)->is_stopped || fake_run(second)->is_stopped);
    end(first, ENDED_BY_EXIT);
    assert_true(grow(second, 600));
}

TEST(a_threatened_machine_restarts_one_packed_job_with_its_reservation)
{
    JobId first, second;
    crowd(&first, &second);
    world.memory = (MachineMemory){.spare_mib = -200, .is_threatened = true};
    AWAIT(fake_run(first)->is_stopped || fake_run(second)->is_stopped);
    JobId lost = fake_run(first)->is_stopped ? first : second, kept = {lost.cluster, !lost.proc};
    assert_int_equal(fake_run(lost)->manner, STOP_AT_ONCE);
    assert_false(fake_run(kept)->is_stopped);

    world.memory = (MachineMemory){.spare_mib = 1 << 20};
    end(lost, ENDED_BY_ORDER);
    end(kept, ENDED_BY_EXIT);
    AWAIT(fake_run(lost));
    assert_int_equal(fake_run(lost)->lease_mib, 0);
    assert_int_equal(fake_run(lost)->limit_mib, 768);
}

TEST(a_packed_job_that_cannot_be_held_comes_back_with_its_reservation)
{
    open_pool("PLIMSOLL_MAX_EVICTIONS = 1");
    JobId job = submit(1, PACKED "RequestMemory = 768\n");
    fake_report(
        fake_run(job),
        (RunReport){.kind = RUN_ENDED, .ending = ENDED_BY_EVICTION, .rule = STR(RULE_CANNOT_HOLD)});
    settle();
    assert_int_equal(fake_run(job)->run.attempt, 2);
    assert_int_equal(fake_run(job)->lease_mib, 0);
}

TEST(a_packed_job_climbs_its_ladder_in_place_and_stops_at_its_end)
{
    open_pool("");
    JobId job = submit(1, PACKED DOUBLING "RequestMemory = 128\n");
    assert_true(grow(job, 400));
    assert_int_equal(attribute(job, "RequestMemory"), 512);
    assert_int_equal(attribute(job, "PlimsollGrowths"), 2);

    JobId plain = submit(1, PACKED "RequestMemory = 128\n");
    AWAIT(fake_run(plain));
    assert_false(grow(plain, 200));
    assert_int_equal(fake_run(plain)->manner, STOP_NO_MEMORY);
}

TEST(of_auto_jobs_that_all_wait_one_restarts_and_is_sized_afresh)
{
    open_pool("");
    teach(20);
    JobId first = submit(2, AUTO), second = {first.cluster, 1};
    AWAIT(grow(first, 600));
    assert_false(grow(second, 600));
    assert_false(fake_run(second)->is_stopped);
    AWAIT(grow(first, 1020) || fake_run(first)->is_stopped || fake_run(second)->is_stopped);
    assert_true(leased_mib() <= 1024);
    assert_true(fake_run(first)->is_stopped != fake_run(second)->is_stopped);

    JobId lost = fake_run(first)->is_stopped ? first : second, kept = {lost.cluster, !lost.proc};
    int64_t reached_mib = fake_run(lost)->used_mib;
    end(lost, ENDED_BY_ORDER);
    end(kept, ENDED_BY_EXIT);
    AWAIT(fake_run(lost));
    assert_true(fake_run(lost)->limit_mib > reached_mib);
}

TEST(an_end_that_starts_nothing_is_committed_at_once_though_jobs_wait)
{
    open_pool("");
    JobId large = submit(2, "RequestMemory = 640\n"), small = submit(1, "RequestMemory = 128\n");
    AWAIT(fake_run(large) && fake_run(small));
    end(small, ENDED_BY_EXIT);
    assert_true(pool_is_committed(world.pool));
}

TEST(a_run_that_was_ordered_and_never_committed_is_not_ordered_twice)
{
    open_pool("");
    JobId job = submit(2, "RequestMemory = 1024\n");
    open_pool("");
    settle();
    assert_int_equal(fake.runs.count, 1);
    assert_false(fake_run(job)->is_stopped);
}

TEST(a_run_that_no_engine_owns_up_to_is_run_again)
{
    open_pool("");
    JobId job = submit(1, "RequestMemory = 128\n");
    assert_int_equal(attribute(job, "JobStatus"), JOB_RUNNING);
    fake_run(job)->has_ended = true;
    open_pool("");
    AWAIT(fake_run(job));
    assert_int_equal(fake_run(job)->run.attempt, 2);
}

TEST(an_engine_elsewhere_gets_jobs_in_order_while_it_has_room)
{
    open_pool("PLIMSOLL_ENGINE = afar\nPLIMSOLL_PACK = true");
    JobId job = submit(3, "RequestMemory = 4096\n");
    JobId urgent = submit(1, "RequestMemory = 128\nJobPrio = 1\n");
    JobId beside = submit(1, "RequestMemory = 128\nJobUniverse = 12\n");
    assert_int_equal(fake_count(&fake_kinds[1]), FAKE_ROOM);
    assert_ptr_equal(fake_run(beside)->kind, &fake_kinds[0]);
    assert_int_equal(fake_run(job)->lease_mib, 0);
    end(job, ENDED_BY_EXIT);
    assert_non_null(fake_run(urgent));

    /* Its runs are still followed once the pool has another engine. */
    assert_int_equal(attribute(urgent, "JobStatus"), JOB_RUNNING);
    open_pool("");
    end(urgent, ENDED_BY_LOSS);
    assert_ptr_equal(fake_run(urgent)->kind, &fake_kinds[0]);
}

#define POOL_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        POOL_TEST(jobs_that_are_not_packed_keep_their_whole_reservation),
        POOL_TEST(packed_jobs_fill_the_machine_by_what_a_sibling_used_under_an_earlier_service),
        POOL_TEST(a_job_may_refuse_to_be_packed),
        POOL_TEST(a_packed_job_waits_for_room_and_is_not_killed),
        POOL_TEST(the_next_service_takes_up_the_leases_that_the_guards_have),
        POOL_TEST(a_threatened_machine_restarts_one_packed_job_with_its_reservation),
        POOL_TEST(a_packed_job_that_cannot_be_held_comes_back_with_its_reservation),
        POOL_TEST(a_packed_job_climbs_its_ladder_in_place_and_stops_at_its_end),
        POOL_TEST(of_auto_jobs_that_all_wait_one_restarts_and_is_sized_afresh),
        POOL_TEST(an_end_that_starts_nothing_is_committed_at_once_though_jobs_wait),
        POOL_TEST(a_run_that_was_ordered_and_never_committed_is_not_ordered_twice),
        POOL_TEST(a_run_that_no_engine_owns_up_to_is_run_again),
        POOL_TEST(an_engine_elsewhere_gets_jobs_in_order_while_it_has_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
