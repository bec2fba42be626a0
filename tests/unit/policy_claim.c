#include "policy/claim.h"
#include "policy_fixture.h"

#define AFTER_5 "TotalJobRunTime >= 5"
#define OVER_MARGIN "(MemoryUsage =!= undefined && MemoryUsage > Memory * 1.1)"
#define HOLD_OVER_MARGIN "PREEMPT = " OVER_MARGIN "\nWANT_HOLD = " OVER_MARGIN "\n"

static Verdict step(Fixture *fixture, Claim *claim)
{
    return claim_step(claim, &fixture->subject, &fixture->arena);
}

static Verdict first_step(Fixture *fixture, int64_t bytes)
{
    Claim claim = claim_begin(START);
    use_bytes(fixture, bytes);
    return step(fixture, &claim);
}

static int64_t threshold(Fixture *fixture)
{
    Claim claim = claim_begin(START);
    return claim_memory_threshold(&claim, &fixture->subject, &fixture->arena);
}

/* What happens in 45 s to a job that ignores its kill signal: "5:evict+6 12:kill ". */
static const char *story(Fixture *fixture)
{
    AUTO_BUF Buf text = {0};
    Claim claim = claim_begin(START);
    for (int second = 0; second < 45; second++) {
        fixture->subject.now = START + second;
        Verdict verdict = step(fixture, &claim);
        if (verdict.action)
            buf_printf(&text, "%d:%s%s%.0d ", second, action_name(verdict.action),
                       verdict.grace_seconds ? "+" : "", (int)verdict.grace_seconds);
    }
    return arena_cstr(&fixture->arena, buf_str(&text));
}

TEST(the_startd_goes_through_its_states)
{
    static const char *const cases[][3] = {
        {"KILL = true", "", ""},
        {"WANT_HOLD = true", "", ""},
        {"PREEMPT = " AFTER_5, "", "5:evict+6 12:kill "},
        {"PREEMPT = " AFTER_5 "\nKILL = true", "", "5:evict "},
        {"PREEMPT = " AFTER_5 "\nKILL = time() - EnteredCurrentActivity > 1", "",
         "5:evict+6 7:kill "},
        {"PREEMPT = " AFTER_5 "\nWANT_VACATE = false", "", "5:evict "},
        {"PREEMPT = " AFTER_5 "\nWANT_HOLD = PREEMPT", "", "5:hold "},
        {"PREEMPT = " AFTER_5 "\nWANT_SUSPEND = true", "", ""},
        {"PREEMPT = " AFTER_5 "\nMaxJobRetirementTime = 25", "", "19:evict+6 26:kill "},
        {"PREEMPT = TotalJobRunTime == 5\nMaxJobRetirementTime = 25", "", "19:evict+6 26:kill "},
        {"PREEMPT = " AFTER_5 "\nMaxJobRetirementTime = 25", "MaxJobRetirementTime = 0",
         "5:evict+6 12:kill "},
        {"PREEMPT = " AFTER_5, "JobMaxVacateTime = 2", "5:evict+2 8:kill "},
        {"PREEMPT = " AFTER_5, "JobMaxVacateTime = 99", "5:evict+6 12:kill "},
        {"PREEMPT = true\nPREEMPT_VANILLA = " AFTER_5, "", "5:evict+6 12:kill "},
        {"PREEMPT = " AFTER_5 "\nPREEMPT_VANILLA = undefined", "", "5:evict+6 12:kill "},
        {"WANT_SUSPEND = true\nSUSPEND = time() - JobStart == 3\n"
         "CONTINUE = time() - EnteredCurrentActivity >= 4",
         "", "3:suspend 7:continue "},
        {"WANT_SUSPEND = true\nSUSPEND = " AFTER_5 "\nCONTINUE = false\n"
         "PREEMPT = Activity == \"Suspended\" && TotalJobSuspendTime >= 10",
         "", "5:suspend 15:evict+6 22:kill "},
        {"", "RemoteWallClockTime = 10\nPeriodicRemove = RemoteWallClockTime > 12",
         "3:remove+6 10:kill "},
        {"", "PeriodicHold = time() - JobCurrentStartDate > 2", "3:hold+6 10:kill "},
        {"PREEMPT = " AFTER_5 "\nPLIMSOLL_WARN_ONLY = PREEMPT", "", ""},
        {"PREEMPT = " AFTER_5 "\nWANT_HOLD = true\nPLIMSOLL_WARN_ONLY = WANT_HOLD", "", ""},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        given(state, arena_printf(&fixture->arena, "MachineMaxVacateTime = 6\n%s", cases[i][0]),
              cases[i][1]);
        assert_string_equal(story(fixture), cases[i][2]);
    }
}

TEST(the_limit_is_the_slot_to_the_byte)
{
    Fixture *fixture = given(state, "", "");
    assert_int_equal(threshold(fixture), 128 * MIB + 1);
    assert_int_equal(first_step(fixture, 128 * MIB).action, ACTION_NONE);

    Verdict verdict = first_step(fixture, 128 * MIB + 1);
    assert_true(verdict.action == ACTION_HOLD && verdict.code == 34 && verdict.subcode == 102);
    assert_true(verdict.for_memory && verdict.grace_seconds == 0);
    assert_string_equal(verdict.reason,
                        "Error from slot1_1@here: Job has gone over memory limit of 128 megabytes. "
                        "Last measured usage: 129 megabytes. That is where it was stopped; it may "
                        "need far more. To run it with more: plimsoll release "
                        "12.0 --memory 256MB");
}

TEST(the_threshold_is_where_a_step_first_acts)
{
    static const struct {
        const char *knobs, *job;
        int64_t most_mib;
        ReasonCode code;
    } cases[] = {
        {HOLD_OVER_MARGIN, "", 140, 21},
        {"PREEMPT = " OVER_MARGIN, "", 140, 1011},
        {HOLD_OVER_MARGIN "CGROUP_MEMORY_LIMIT_POLICY = hard", "", 128, 34},
        {HOLD_OVER_MARGIN "WANT_SUSPEND = " OVER_MARGIN, "", 128, 34},
        {HOLD_OVER_MARGIN "MaxJobRetirementTime = 86400", "", 128, 34},
        {HOLD_OVER_MARGIN "PLIMSOLL_WARN_ONLY = PREEMPT", "", 128, 34},
        {"PREEMPT = isDefined(MemoryUsage)", "", 128, 34},
        {"PREEMPT = ImageSize > Memory * 4096", "", 128, 34},
        {"PREEMPT = ImageSize / 1024 * 2 > Memory\nWANT_HOLD = true", "", 65, 21},
        {"CGROUP_MEMORY_LIMIT_POLICY = custom\nCGROUP_HARD_MEMORY_LIMIT_EXPR = 2 * Memory", "", 256,
         34},
        {"", "PeriodicHold = MemoryUsage > RequestMemory", 128, 3},
        {"SYSTEM_PERIODIC_HOLD = MemoryUsage > 70 && MemoryUsage < 90", "RequestMemory = 50", 70,
         26},
        {"CGROUP_MEMORY_LIMIT_POLICY = none\nSYSTEM_PERIODIC_HOLD = MemoryUsage > 900000", "",
         900000, 26},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture *fixture = given(state, cases[i].knobs, cases[i].job);
        int64_t bytes = threshold(fixture);
        assert_int_equal(divide_up(bytes - 1, MIB), cases[i].most_mib);
        assert_int_equal(first_step(fixture, bytes - 1).action, ACTION_NONE);

        Verdict verdict = first_step(fixture, bytes);
        assert_int_equal(verdict.code, cases[i].code);
        assert_true(verdict.for_memory && verdict.grace_seconds == 0);
    }
}

TEST(an_under_use_rule_is_no_threshold)
{
    const char *knobs =
        "CGROUP_MEMORY_LIMIT_POLICY = none\nSYSTEM_PERIODIC_HOLD = MemoryUsage < 20";
    assert_int_equal(threshold(given(state, knobs, "")), NO_THRESHOLD);
}

TEST(a_rule_that_tolerates_a_young_job_is_still_the_limit)
{
    Fixture *fixture = given(state, "PREEMPT = " OVER_MARGIN " && " AFTER_5, "");
    use_bytes(fixture, 200 * MIB);
    assert_string_equal(story(fixture), "5:evict ");
}

TEST(the_templates_reason_gains_figures_and_a_sites_does_not)
{
    Fixture *fixture = given(
        state, HOLD_OVER_MARGIN "WANT_HOLD_REASON = \"memory usage exceeded request_memory\"", "");
    assert_string_equal(
        first_step(fixture, 141 * MIB).reason,
        "Error from slot1_1@here: memory usage exceeded request_memory. The job was stopped at "
        "141 MB, over its limit of 140 MB; it may need far more. To run it with more: plimsoll "
        "release "
        "12.0 --memory 256MB");

    given(state, HOLD_OVER_MARGIN "WANT_HOLD_REASON = \"too big\"\nWANT_HOLD_SUBCODE = 137", "");
    Verdict verdict = first_step(fixture, 141 * MIB);
    assert_string_equal(verdict.reason, "Error from slot1_1@here: too big");
    assert_true(verdict.subcode == 137 && verdict.for_memory && verdict.limit_mib == 140);
    assert_contains(verdict.advice, "stopped at 141 MB");
}

TEST(a_rule_that_evicts_every_job_is_not_for_memory)
{
    Verdict verdict = first_step(given(state, "PREEMPT = ImageSize * 2 > Memory", ""), 20 * MIB);
    assert_true(verdict.action == ACTION_EVICT && !verdict.for_memory);
}

TEST(a_job_that_is_being_evicted_keeps_its_limit)
{
    static const char *const knobs[] = {"", HOLD_OVER_MARGIN};
    for (size_t i = 0; i < COUNT_OF(knobs); i++) {
        Fixture *fixture = given(state, knobs[i], "");
        Claim claim = claim_begin(START);
        assert_int_equal(claim_vacate(&claim, &fixture->subject, &fixture->arena), 600);
        int64_t bytes = claim_memory_threshold(&claim, &fixture->subject, &fixture->arena);
        assert_int_equal(bytes, (i ? 140 : 128) * MIB + 1);
        use_bytes(fixture, bytes - 1);
        assert_int_equal(step(fixture, &claim).action, ACTION_NONE);
        use_bytes(fixture, bytes);
        assert_int_equal(step(fixture, &claim).action, ACTION_KILL);
    }
}

TEST(a_job_that_has_grown_comes_out_of_retirement)
{
    Fixture *fixture = given(state,
                             HOLD_OVER_MARGIN "CGROUP_MEMORY_LIMIT_POLICY = none\n"
                                              "MaxJobRetirementTime = 30\nWANT_VACATE = false",
                             "");
    Claim claim = claim_begin(START);
    use_bytes(fixture, 200 * MIB);
    assert_int_equal(step(fixture, &claim).action, ACTION_NONE);
    assert_int_equal(claim.activity, ACTIVITY_RETIRING);

    ad_set_int(fixture->slot, "Memory", 256);
    fixture->subject.now += 60;
    assert_int_equal(step(fixture, &claim).action, ACTION_NONE);
    assert_int_equal(claim.activity, ACTIVITY_BUSY);
}

TEST(a_run_with_no_slot_has_no_limit)
{
    Fixture *fixture = given(state, "PREEMPT = true", "");
    fixture->subject.slot = NULL;
    assert_int_equal(threshold(fixture), NO_THRESHOLD);
    assert_int_equal(first_step(fixture, GIB).action, ACTION_NONE);

    Claim claim = claim_begin(START);
    assert_int_equal(claim_vacate(&claim, &fixture->subject, &fixture->arena), 600);
}

TEST(inside_htcondor_only_memory_stops_a_job)
{
    Fixture *fixture = given(state, "PREEMPT = " OVER_MARGIN " || " AFTER_5, "PeriodicHold = true");
    Rules rules = *fixture->subject.rules;
    rules.memory_only = true;
    fixture->subject.rules = &rules;
    assert_int_equal(threshold(fixture), 140 * MIB + 1);
    assert_true(first_step(fixture, 141 * MIB).for_memory);
    use_bytes(fixture, 140 * MIB);
    assert_string_equal(story(fixture), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(the_startd_goes_through_its_states),
        POLICY_TEST(the_limit_is_the_slot_to_the_byte),
        POLICY_TEST(the_threshold_is_where_a_step_first_acts),
        POLICY_TEST(an_under_use_rule_is_no_threshold),
        POLICY_TEST(a_rule_that_tolerates_a_young_job_is_still_the_limit),
        POLICY_TEST(the_templates_reason_gains_figures_and_a_sites_does_not),
        POLICY_TEST(a_rule_that_evicts_every_job_is_not_for_memory),
        POLICY_TEST(a_job_that_is_being_evicted_keeps_its_limit),
        POLICY_TEST(a_job_that_has_grown_comes_out_of_retirement),
        POLICY_TEST(a_run_with_no_slot_has_no_limit),
        POLICY_TEST(inside_htcondor_only_memory_stops_a_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
