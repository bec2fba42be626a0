/* The supervisor as a pool's slot drives it. Every test runs under procfs, then the best meter. */
#include "unit.h"

#include "guard/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

/* dd holds its block for as long as nobody reads it. */
#define HOLD(size) "dd if=/dev/zero bs=" size " count=1 iflag=fullblock 2>/dev/null"

static struct {
    MeterChoice meter;
    Supervisor *supervisor;
    LiveUsage live;
    Arena arena;
    GuardTerms terms;
    Allowance allowance;
    int output[2];
} slot;

static int open_slot(void **state)
{
    (void)state;
    Error err;
    slot.supervisor = supervisor_new(slot.meter, &slot.live, &err);
    slot.terms = (GuardTerms){rules_default(&slot.arena), ad_new(&slot.arena, NULL),
                              ad_new(&slot.arena, NULL)};
    ad_set_int(slot.terms.job, "JobStatus", JOB_RUNNING);
    ad_set_int(slot.terms.slot, "Memory", 32);
    return !slot.supervisor || pipe2(slot.output, O_CLOEXEC) != 0;
}

static int close_slot(void **state)
{
    (void)state;
    supervisor_free(slot.supervisor);
    arena_free(&slot.arena);
    return close(slot.output[0]) | close(slot.output[1]);
}

static bool look_up(const void *context, const char *name, Arena *arena, Str *text, Origin *origin,
                    Error *err)
{
    (void)arena, (void)origin, (void)err;
    *text = STR("");
    for (const char *const *knob = context; *knob; knob += 2) {
        if (str_is(str_from(knob[0]), name))
            *text = str_from(knob[1]);
    }
    return true;
}

/* Names and values in turn, then NULL. */
static void set_rules(const char *const *knobs)
{
    Error err;
    slot.terms.rules = rules_load(&slot.arena, look_up, knobs, &err);
    assert_non_null(slot.terms.rules);
}

static void start(const char *script)
{
    Error err;
    Launch launch = {.argv = (const char *[]){"sh", "-c", script, NULL},
                     .streams = (int[]){slot.output[0], slot.output[1], slot.output[1]}};
    assert_int_equal(supervisor_start(slot.supervisor, &launch, &slot.terms, &err), LAUNCH_DONE);
}

/* The next event but a moved peak; GUARD_WOKEN, if asked for, is output from the job. */
static GuardEvent expect(GuardEventKind kind)
{
    struct pollfd output = {.fd = slot.output[0], .events = POLLIN};
    GuardEvent event;
    do
        event = supervisor_next(slot.supervisor, &output, kind == GUARD_WOKEN, 120000);
    while (event.kind == GUARD_PEAK_MOVED && kind != GUARD_PEAK_MOVED);
    assert_int_equal(event.kind, kind);
    return event;
}

static void set_attribute(Ad *ad, const char *name, int64_t value)
{
    ad_set_int(ad, name, value);
    supervisor_update(slot.supervisor, &slot.terms);
}

TEST(nothing_carries_into_the_next_job)
{
    start(HOLD("64M"));
    const Verdict *verdict = expect(GUARD_ENDED).verdict;
    assert_true(verdict->for_memory && verdict->used_mib > 32 && verdict->limit_mib == 32);
    assert_int_equal(verdict->code, REASON_OUT_OF_RESOURCES);

    start("exit 7");
    GuardEvent end = expect(GUARD_ENDED);
    assert_true(!end.verdict && !end.ordered && WEXITSTATUS(end.wait_status) == 7);
    assert_in_range(slot.live.peak_bytes, 1, 2 * MIB);
    assert_in_range(ad_get_int(slot.terms.job, "MemoryUsage", 0), 1, 2);
}

TEST(a_file_left_in_shared_memory_is_not_the_next_jobs)
{
    start("dd if=/dev/zero of=/dev/shm/plimsoll-test.$PPID bs=1M count=20 2>/dev/null");
    assert_null(expect(GUARD_ENDED).verdict);
    start("sleep 0.1; rm /dev/shm/plimsoll-test.$PPID");
    assert_int_equal(expect(GUARD_ENDED).wait_status, 0);
    assert_in_range(slot.live.peak_bytes, 1, 4 * MIB);
}

TEST(a_failed_launch_says_what_failed)
{
    Error err;
    Launch launch = {
        .argv = (const char *[]){"x", NULL}, .program = "/absent", .folder = "/absent"};
    assert_int_equal(supervisor_start(slot.supervisor, &launch, &slot.terms, &err),
                     LAUNCH_NO_FOLDER);
    launch.folder = "/";
    assert_int_equal(supervisor_start(slot.supervisor, &launch, &slot.terms, &err),
                     LAUNCH_NO_PROGRAM);
    assert_int_equal(err.code, ENOENT);
    start("true");
    assert_int_equal(expect(GUARD_ENDED).wait_status, 0);
}

TEST(a_job_grows_in_place)
{
    slot.terms.may_grow = true;
    start(HOLD("100M"));
    assert_int_equal(expect(GUARD_WANTS_MEMORY).verdict->limit_mib, 32);
    set_attribute(slot.terms.slot, "Memory", 64);
    assert_int_equal(expect(GUARD_WANTS_MEMORY).verdict->limit_mib, 64);
    set_attribute(slot.terms.slot, "Memory", 128);
    expect(GUARD_WOKEN);
    while (slot.live.memory_bytes < 99 * MIB)
        supervisor_next(slot.supervisor, NULL, 0, 5);
    supervisor_kill(slot.supervisor);
    GuardEvent end = expect(GUARD_ENDED);
    assert_true(end.ordered && !end.verdict);
}

static LeaseStanding await_hold(void)
{
    for (;;) {
        LeaseStanding standing = expect(GUARD_LEASE_NEWS).standing;
        if (standing.is_held)
            return standing;
    }
}

TEST(a_job_is_held_at_its_lease_until_that_is_raised)
{
    ad_set_int(slot.terms.slot, "Memory", 1000);
    slot.allowance = (Allowance){.lease_mib = 20};
    slot.terms.allowance = &slot.allowance;
    start("exec dd if=/dev/zero of=/dev/null bs=900M count=1000000");
    LeaseStanding standing = await_hold();
    assert_true(standing.lease_mib == 20 && standing.used_mib >= 18);

    slot.allowance.lease_mib = standing.used_mib + 40;
    supervisor_heed_allowance(slot.supervisor);
    while ((standing = await_hold()).lease_mib == 20)
        continue;
    assert_true(standing.used_mib >= slot.allowance.lease_mib - 2);
}

TEST(refused_memory_ends_the_run)
{
    slot.terms.may_grow = true;
    start(HOLD("64M"));
    expect(GUARD_WANTS_MEMORY);
    supervisor_refuse(slot.supervisor);
    assert_int_equal(expect(GUARD_ENDED).verdict->subcode, SUBCODE_MEMORY);
}

TEST(a_job_that_grows_while_paused_is_killed_unanswered)
{
    slot.terms.may_grow = true;
    start("exec python3 -S -c 'import mmap, time; "
          "kept = mmap.mmap(-1, 1 << 30, mmap.MAP_PRIVATE | 0x8000); time.sleep(600)'");
    GuardEvent event;
    do
        event = supervisor_next(slot.supervisor, NULL, 0, -1);
    while (event.kind != GUARD_ENDED);
    assert_true(event.verdict->for_memory);
}

TEST(a_gentle_stop_sends_the_jobs_own_signal)
{
    set_rules((const char *[]){"MachineMaxVacateTime", "600", NULL});
    ad_set_string(slot.terms.job, "KillSig", "SIGUSR1");
    start("trap 'exit 5' USR1; echo; sleep 600 & wait");
    expect(GUARD_WOKEN);
    supervisor_stop(slot.supervisor, 0);
    GuardEvent end = expect(GUARD_ENDED);
    assert_true(end.ordered && WEXITSTATUS(end.wait_status) == 5);
}

TEST(a_job_that_is_being_stopped_gently_still_has_its_limit)
{
    set_rules((const char *[]){"MachineMaxVacateTime", "600", NULL});
    start("trap '" HOLD("64M") "' TERM; echo; sleep 600 & wait");
    expect(GUARD_WOKEN);
    supervisor_stop(slot.supervisor, 0);
    assert_int_equal(WTERMSIG(expect(GUARD_ENDED).wait_status), SIGKILL);
}

TEST(suspension_and_new_rules)
{
    set_rules((const char *[]){"WANT_SUSPEND", "true", "SUSPEND", "Busy == 1", "CONTINUE",
                               "Busy == 0", NULL});
    start("exec sleep 600");
    assert_string_equal(expect(GUARD_NOTICE).notice->rule, "SUSPEND");
    set_attribute(slot.terms.slot, "Busy", 1);
    expect(GUARD_SUSPENDED);
    set_attribute(slot.terms.slot, "Busy", 0);
    expect(GUARD_RESUMED);

    set_rules(
        (const char *[]){"SYSTEM_PERIODIC_REMOVE", "true", "MachineMaxVacateTime", "600", NULL});
    supervisor_update(slot.supervisor, &slot.terms);
    GuardEvent end = expect(GUARD_ENDED);
    assert_int_equal(end.verdict->action, ACTION_REMOVE);
    assert_int_equal(WTERMSIG(end.wait_status), SIGTERM);
}

int main(void)
{
#define IN_A_SLOT(test) cmocka_unit_test_setup_teardown(test, open_slot, close_slot)
    const struct CMUnitTest tests[] = {
        IN_A_SLOT(nothing_carries_into_the_next_job),
        IN_A_SLOT(a_file_left_in_shared_memory_is_not_the_next_jobs),
        IN_A_SLOT(a_failed_launch_says_what_failed),
        IN_A_SLOT(a_job_grows_in_place),
        IN_A_SLOT(a_job_is_held_at_its_lease_until_that_is_raised),
        IN_A_SLOT(refused_memory_ends_the_run),
        IN_A_SLOT(a_job_that_grows_while_paused_is_killed_unanswered),
        IN_A_SLOT(a_gentle_stop_sends_the_jobs_own_signal),
        IN_A_SLOT(a_job_that_is_being_stopped_gently_still_has_its_limit),
        IN_A_SLOT(suspension_and_new_rules),
    };
    slot.meter = METER_PROCFS;
    int failures = cmocka_run_group_tests_name("procfs", tests, NULL, NULL);
    slot.meter = METER_AUTO;
    return failures + cmocka_run_group_tests_name("auto", tests, NULL, NULL);
}
