#include "policy/admission.h"
#include "policy/periodic.h"
#include "policy_fixture.h"

#define HELD "JobStatus = 5\nHoldReasonCode = 34\nNumHolds = 2\n"

static Verdict periodic(void **state, const char *knobs, const char *job)
{
    Fixture *fixture = given(state, knobs, job);
    return policy_periodic(&fixture->subject, &fixture->arena);
}

static Verdict at_exit(void **state, const char *knobs, const char *job)
{
    Fixture *fixture = given(state, knobs, job);
    return policy_at_exit(&fixture->subject, &fixture->arena);
}

TEST(rules_are_tried_in_htcondors_order)
{
    static const struct {
        const char *knobs, *job, *rule;
        Action action;
        ReasonCode code;
    } cases[] = {
        {"", "", NULL, ACTION_NONE, 0},
        {"SYSTEM_PERIODIC_HOLD = true", "PeriodicHold = true", "PeriodicHold", ACTION_HOLD, 3},
        {"SYSTEM_PERIODIC_HOLD = true", "PeriodicRemove = true", "SYSTEM_PERIODIC_HOLD",
         ACTION_HOLD, 26},
        {"SYSTEM_PERIODIC_HOLD = true", HELD "PeriodicRemove = true", "PeriodicRemove",
         ACTION_REMOVE, 0},
        {"SYSTEM_PERIODIC_HOLD = true\nSYSTEM_PERIODIC_HOLD_NAMES = B, A\n"
         "SYSTEM_PERIODIC_HOLD_A = true\nSYSTEM_PERIODIC_HOLD_B = 2",
         "", "SYSTEM_PERIODIC_HOLD_B", ACTION_HOLD, 26},
        {"SYSTEM_PERIODIC_HOLD_A = true", "", NULL, ACTION_NONE, 0},
        {"SYSTEM_PERIODIC_VACATE = true", "PeriodicHold = true", "SYSTEM_PERIODIC_VACATE",
         ACTION_EVICT, 1001},
        {"SYSTEM_PERIODIC_VACATE = true", "JobStatus = 1", NULL, ACTION_NONE, 0},
        {"", "PeriodicVacate = true", "PeriodicVacate", ACTION_EVICT, 1000},
        {"", "PeriodicHold = 0.5", NULL, ACTION_NONE, 0},
        {"", "JobStatus = 3\nPeriodicRemove = true", NULL, ACTION_NONE, 0},
        {"", "JobStatus = 4\nPeriodicHold = true", NULL, ACTION_NONE, 0},
        {"", HELD "PeriodicRelease = true\nPeriodicRemove = true", "PeriodicRelease",
         ACTION_RELEASE, 0},
        {"", HELD "HoldReasonCode = 1\nPeriodicRelease = true", NULL, ACTION_NONE, 0},
        {"SYSTEM_MAX_RELEASES = 2", HELD "PeriodicRelease = true", NULL, ACTION_NONE, 0},
        {"SYSTEM_MAX_RELEASES = 3\nSYSTEM_PERIODIC_RELEASE = true", HELD, "SYSTEM_PERIODIC_RELEASE",
         ACTION_RELEASE, 0},
        {"", "TimerRemove = 5\nPeriodicHold = true", "TimerRemove", ACTION_REMOVE, 0},
        {"", "TimerRemove = -1", NULL, ACTION_NONE, 0},
        {"", "TimerRemove = \"soon\"", "TimerRemove", ACTION_HOLD, 5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Verdict verdict = periodic(state, cases[i].knobs, cases[i].job);
        assert_string_equal(verdict.rule ? verdict.rule : "", cases[i].rule ? cases[i].rule : "");
        assert_int_equal(verdict.action, cases[i].action);
        assert_int_equal(verdict.code, cases[i].code);
    }
}

TEST(a_default_reason_names_the_clause_and_its_values)
{
    Verdict verdict = periodic(
        state, "SYSTEM_PERIODIC_REMOVE = (NumJobStarts > 10) || (JobStatus==2 && time()-QDate>60)",
        "QDate = 1699999900");
    assert_string_equal(
        verdict.reason,
        "The system macro SYSTEM_PERIODIC_REMOVE expression '(NumJobStarts > 10) || "
        "(JobStatus == 2 && time() - QDate > 60)' evaluated to TRUE: JobStatus == 2 "
        "&& time() - QDate > 60 (JobStatus = 2, time() - QDate = 100)");
    assert_true(verdict.read_clock);
    assert_false(verdict.for_memory);
    assert_int_equal(verdict.origin.line, 1);
}

TEST(a_written_reason_is_kept_and_the_figures_go_beside_it)
{
    Verdict verdict = periodic(state, "",
                               "MemoryUsage = 300\nPeriodicHold = MemoryUsage > 2 * RequestMemory\n"
                               "PeriodicHoldReason = strcat(\"big: \", MemoryUsage)\n"
                               "PeriodicHoldSubCode = 7");
    assert_string_equal(verdict.reason, "big: 300");
    assert_int_equal(verdict.subcode, 7);
    assert_false(verdict.read_clock);
    assert_true(verdict.for_memory);
    assert_string_equal(
        verdict.advice,
        "The job was stopped at 300 MB, over its limit of 256 MB; it may need far more. To run it "
        "with more: plimsoll release 12.0 --memory 384MB");
}

TEST(no_larger_request_is_offered_against_an_absolute_limit)
{
    Verdict verdict =
        periodic(state, "SYSTEM_PERIODIC_HOLD = MemoryUsage > 100", "MemoryUsage = 101");
    assert_true(verdict.for_memory);
    assert_null(strstr(verdict.reason, "plimsoll release"));
}

TEST(under_use_is_not_for_memory)
{
    const char *job = "RequestMemory = 4096\nMemoryUsage = 20";
    Verdict plain = periodic(state, "SYSTEM_PERIODIC_HOLD = MemoryUsage < RequestMemory / 10", job);
    Verdict floored = periodic(
        state, "SYSTEM_PERIODIC_HOLD = MemoryUsage > 5 && MemoryUsage < RequestMemory / 10", job);
    assert_true(plain.action == ACTION_HOLD && !plain.for_memory);
    assert_true(floored.action == ACTION_HOLD && !floored.for_memory);
}

TEST(an_allowed_duration_is_never_cut_short)
{
    Fixture *fixture = given(state, "", "AllowedExecuteDuration = 3600");
    fixture->subject.now = START + 3600;
    Verdict verdict = policy_periodic(&fixture->subject, &fixture->arena);
    assert_true(verdict.action == ACTION_NONE && verdict.read_clock);

    fixture->subject.now++;
    verdict = policy_periodic(&fixture->subject, &fixture->arena);
    assert_int_equal(verdict.code, 47);
    assert_string_equal(verdict.reason, "The job exceeded allowed execute duration of 01:00:00");

    ad_set_int(fixture->job, "JobCurrentStartDate", START + 1);
    assert_int_equal(policy_periodic(&fixture->subject, &fixture->arena).action, ACTION_NONE);
}

TEST(a_rule_that_cannot_be_evaluated_says_why)
{
    static const char *const cases[][2] = {
        {"MemoryUsage > request_memory * 1.1", "request_memory is undefined"},
        {"isDefined(MemoryUsage) && MemoryUsage > 5", "isDefined is not a ClassAd function"},
        {"RequestMemory > Memory",
         "Memory is undefined: this rule sees the job's ad only, not the machine's"},
        {"NumHolds > 3", "NumHolds is undefined until the job is first held"},
        {"RequestMemory > \"4GB\"",
         "RequestMemory > \"4GB\" is an error: it applies > to types integer and string"},
        {"ImageSize / ProcId > 1", "ImageSize / ProcId is an error: it divides by zero"},
        {"ifThenElse(true, 1)", "ifThenElse cannot take 2 arguments"},
        {"\"true\"", "its value is of type string"},
        {"Limit < 5\nLimit = Base * 2", "Base is undefined"},
        {"A > 1 || (B > 1 && A > 2)", "A is undefined; B is undefined"},
        {"Loop\nLoop = Loop + 1", "an attribute refers to itself"},
        {"ProcId != undefined", "ProcId != undefined is always undefined: use =?= or =!="},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Fixture *fixture = *state;
        Verdict verdict =
            periodic(state, "", arena_printf(&fixture->arena, "PeriodicRemove = %s", cases[i][0]));
        assert_int_equal(verdict.action, ACTION_NONE);
        assert_int_equal(verdict.notices.count, 1);
        assert_string_equal(verdict.notices.items[0].cause, cases[i][1]);
    }
}

TEST(waiting_for_the_first_reading_is_not_reported)
{
    assert_int_equal(periodic(state, "", "PeriodicHold = MemoryUsage > 5").notices.count, 0);
    assert_int_equal(periodic(state, "", "PeriodicHold = undefined").notices.count, 0);
    const char *never_ran = "JobStatus = 1\nNumJobStarts = 0\nPeriodicHold = time() > JobStartDate";
    assert_int_equal(periodic(state, "", never_ran).notices.count, 0);
}

TEST(a_warn_only_rule_gives_way_to_the_next)
{
    Verdict verdict = periodic(state,
                               "SYSTEM_PERIODIC_HOLD_NAMES = Big\nPLIMSOLL_WARN_ONLY = big\n"
                               "SYSTEM_PERIODIC_HOLD_Big = RequestMemory > 100\n"
                               "SYSTEM_PERIODIC_REMOVE = true",
                               "");
    assert_int_equal(verdict.action, ACTION_REMOVE);
    assert_int_equal(verdict.notices.count, 1);
    assert_string_equal(verdict.notices.items[0].text,
                        "SYSTEM_PERIODIC_HOLD_Big would hold this job, but only warns: "
                        "RequestMemory > 100 (RequestMemory = 128)");
}

TEST(at_exit_periodic_rules_come_first)
{
    assert_int_equal(at_exit(state, "", "").action, ACTION_COMPLETE);
    assert_int_equal(at_exit(state, "SYSTEM_PERIODIC_VACATE = true", "").action, ACTION_COMPLETE);
    assert_int_equal(at_exit(state, "SYSTEM_PERIODIC_HOLD = true", "OnExitHold = true").code, 26);
    assert_int_equal(at_exit(state, "", "OnExitHold = true\nOnExitRemove = false").code, 3);
    assert_int_equal(at_exit(state, "", "ExitCode = 1\nOnExitRemove = ExitCode == 0").action,
                     ACTION_EVICT);

    Verdict verdict = at_exit(state, "", "OnExitRemove = ExitKode == 0");
    assert_true(verdict.action == ACTION_COMPLETE && verdict.notices.count == 1);
}

TEST(a_finished_job_may_stay_for_a_time)
{
    Fixture *fixture = given(state, "", "LeaveJobInQueue = time() < 1700000005");
    Verdict verdict = {0};
    assert_true(policy_leaves_in_queue(&fixture->subject, &fixture->arena, &verdict));
    assert_true(verdict.read_clock);
    fixture->subject.now += 5;
    assert_false(policy_leaves_in_queue(&fixture->subject, &fixture->arena, &verdict));
}

TEST(submit_requirements_refuse_or_warn)
{
    Fixture *fixture = given(state,
                             "SUBMIT_REQUIREMENT_NAMES = Soft Cap\n"
                             "SUBMIT_REQUIREMENT_Soft = RequestMemory <= 64\n"
                             "SUBMIT_REQUIREMENT_Soft_IS_WARNING = true\n"
                             "SUBMIT_REQUIREMENT_Soft_REASON = \"that is a lot\"\n"
                             "SUBMIT_REQUIREMENT_Cap = TARGET.RequestMemory <= 100",
                             "");
    Verdict verdict = policy_submit(&fixture->subject, &fixture->arena);
    assert_int_equal(verdict.action, ACTION_REFUSE);
    assert_string_equal(verdict.reason, "Submit requirement Cap not met: TARGET.RequestMemory <= "
                                        "100 (TARGET.RequestMemory = 128)");
    assert_string_equal(verdict.notices.items[0].cause, "that is a lot");
}

TEST(a_match_needs_both_sides)
{
    Fixture *fixture = given(state, "START = RequestMemory < 100",
                             "Requirements = TARGET.Memory >= RequestMemory && ProcId == 0");
    assert_string_equal(policy_match(&fixture->subject, &fixture->arena).rule, "START");
    ad_set_int(fixture->job, "RequestMemory", 64);
    assert_int_equal(policy_match(&fixture->subject, &fixture->arena).action, ACTION_NONE);
    ad_set_int(fixture->job, "RequestMemory", 200);
    assert_string_equal(policy_match(&fixture->subject, &fixture->arena).reason,
                        "The job's Requirements are not met: TARGET.Memory >= RequestMemory "
                        "(TARGET.Memory = 128, RequestMemory = 200)");
}

TEST(rules_come_back_from_text_with_their_origins)
{
    Fixture *fixture = given(state,
                             "SYSTEM_PERIODIC_HOLD_NAMES = A\nSYSTEM_PERIODIC_HOLD_A = true\n"
                             "SYSTEM_PERIODIC_HOLD_A_REASON = \"caf\xc3\xa9 \\\"C:\\temp\\\" x\"",
                             "");
    AUTO_BUF Buf text = {0};
    Error err;
    rules_write(&text, fixture->subject.rules);
    fixture->subject.rules = rules_read(&fixture->arena, buf_str(&text), &err);
    assert_non_null(fixture->subject.rules);

    Verdict verdict = policy_periodic(&fixture->subject, &fixture->arena);
    assert_string_equal(verdict.reason, "caf\xc3\xa9 \"C:\\temp\" x");
    assert_string_equal(verdict.origin.file, "site.conf");
    assert_int_equal(verdict.origin.line, 2);
    assert_null(rules_read(&fixture->arena, str_slice(buf_str(&text), 0, text.len - 5), &err));
}

TEST(faulty_knobs_are_refused_at_their_line)
{
    static const char *const cases[][2] = {
        {"\nPREEMPT = a >", "PREEMPT is not an expression"},
        {"\nCGROUP_MEMORY_LIMIT_POLICY = firm", "must be hard, custom or none"},
        {"\nCGROUP_MEMORY_LIMIT_POLICY = custom", "needs CGROUP_HARD_MEMORY_LIMIT_EXPR"},
        {"\nSYSTEM_MAX_RELEASES = many", "must be a number"},
        {"\nPLIMSOLL_WARN_ONLY = PREMPT", "did you mean PREEMPT?"},
    };
    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error err;
        assert_null(rules_load(&fixture->arena, fixture_look_up, cases[i][0], &err));
        assert_contains(err.message, cases[i][1]);
        assert_int_equal(err.line, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(rules_are_tried_in_htcondors_order),
        POLICY_TEST(a_default_reason_names_the_clause_and_its_values),
        POLICY_TEST(a_written_reason_is_kept_and_the_figures_go_beside_it),
        POLICY_TEST(no_larger_request_is_offered_against_an_absolute_limit),
        POLICY_TEST(under_use_is_not_for_memory),
        POLICY_TEST(an_allowed_duration_is_never_cut_short),
        POLICY_TEST(a_rule_that_cannot_be_evaluated_says_why),
        POLICY_TEST(waiting_for_the_first_reading_is_not_reported),
        POLICY_TEST(a_warn_only_rule_gives_way_to_the_next),
        POLICY_TEST(at_exit_periodic_rules_come_first),
        POLICY_TEST(a_finished_job_may_stay_for_a_time),
        POLICY_TEST(submit_requirements_refuse_or_warn),
        POLICY_TEST(a_match_needs_both_sides),
        POLICY_TEST(rules_come_back_from_text_with_their_origins),
        POLICY_TEST(faulty_knobs_are_refused_at_their_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
