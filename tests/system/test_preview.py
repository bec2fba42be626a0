"""`plimsoll preview`, on files of ads and on the pool."""
import json
import subprocess

import pytest

from harness import PEERS, TESTS, condor_tool

SCENARIOS = TESTS / "scenarios"
START = 1700000000
OVER = "SYSTEM_PERIODIC_HOLD = MemoryUsage > RequestMemory\n"


def ad(proc, status=2, used_mib=None, **more):
    attributes = {"ClusterId": 7, "ProcId": proc, "Owner": '"ada"', "JobStatus": status, "JobUniverse": 5,
                  "RequestMemory": 128}
    if used_mib:
        attributes.update(ResidentSetSize=used_mib * 1024, MemoryUsage="((ResidentSetSize + 1023) / 1024)",
                          MemoryProvisioned=128, NumJobStarts=1, JobCurrentStartDate=START)
    return "".join(f"{name} = {value}\n" for name, value in {**attributes, **more}.items()) + "\n"


def preview(plimsoll, policy, ads, *more):
    path = plimsoll.write("policy.conf", policy) if isinstance(policy, str) else policy
    return json.loads(plimsoll("preview", path, "--jobs", "-", "--json", *more, input="".join(ads)).stdout)


def actions(result, key="actions"):
    return [(each["job"], each["action"], each["rule"]) for each in result[key]]


def made_ads(*options):
    return subprocess.run([PEERS / "make-ads", *options], check=True, text=True, capture_output=True).stdout


def test_each_job_falls_to_the_first_rule_that_acts(plimsoll):
    policy = OVER + "SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 34\nSYSTEM_PERIODIC_REMOVE = ProcId < 2\n"
    result = preview(plimsoll, policy, [ad(0, used_mib=200), ad(1, status=1), ad(2, status=5, HoldReasonCode=34),
                                        ad(3, status=5, HoldReasonCode=1), ad(4, used_mib=128)])
    assert result["jobs"] == 5 and result["unevaluable"] == []
    assert actions(result) == [("7.0", "hold", "SYSTEM_PERIODIC_HOLD"), ("7.1", "remove", "SYSTEM_PERIODIC_REMOVE"),
                               ("7.2", "release", "SYSTEM_PERIODIC_RELEASE")]
    assert result["actions"][0]["values"] == "MemoryUsage = 200, RequestMemory = 128"
    assert result["actions"][0]["then"] == "remove"


def test_only_the_policys_own_rules_are_tried(plimsoll):
    ads = [ad(0, used_mib=200, PeriodicHold="true")]
    assert actions(preview(plimsoll, "", ads)) == []
    assert actions(preview(plimsoll, "CGROUP_MEMORY_LIMIT_POLICY = hard", ads)) == [
        ("7.0", "hold", "CGROUP_MEMORY_LIMIT_POLICY")]


def test_a_running_job_is_judged_by_raw_figures_and_a_waiting_one_by_rounded(plimsoll):
    ads = [ad(proc, status, used_mib=147, ResidentSetSize_RAW=127 * 1024) for proc, status in enumerate((2, 1, 4))]
    assert [job for job, _, _ in actions(preview(plimsoll, OVER, ads))] == ["7.1"]


def test_a_finished_job_is_judged_at_the_end_of_its_run(plimsoll):
    policy = "SYSTEM_PERIODIC_HOLD = JobStatus == 2 && time() - EnteredCurrentStatus > 100"
    ads = [ad(0, 4, 50, CompletionDate=START + 101, EnteredCurrentStatus=START + 101),
           ad(1, 4, 50, CompletionDate=START + 100, EnteredCurrentStatus=START + 100),
           ad(2, 3, 50, LastJobStatus=2, EnteredCurrentStatus=START + 500, CompletionDate=-1),
           ad(3, 3, 50, LastJobStatus=5, EnteredCurrentStatus=START + 500, LastRemoteWallClockTime=5),
           ad(4, 3, EnteredCurrentStatus=START + 500)]
    assert [job for job, _, _ in actions(preview(plimsoll, policy, ads))] == ["7.0", "7.2"]


def test_the_time_is_that_of_the_ad_unless_one_is_given(plimsoll):
    policy, ads = "SYSTEM_PERIODIC_HOLD = RemoteWallClockTime > 100", [ad(0, used_mib=5, ServerTime=START + 50)]
    assert actions(preview(plimsoll, policy, ads)) == []
    assert len(actions(preview(plimsoll, policy, ads, "--now", START + 101))) == 1


@pytest.mark.parametrize("policy, expected", [
    ("PREEMPT = MemoryUsage > Memory", ("7.0", "evict", "PREEMPT")),
    ("PREEMPT = MY.MemoryUsage > MY.Memory\nMaxJobRetirementTime = 1e9", ("7.0", "evict", "PREEMPT")),
    ("use POLICY : HOLD_IF_MEMORY_EXCEEDED", ("7.0", "hold", "WANT_HOLD")),
    ("WANT_SUSPEND = true\nSUSPEND = MemoryUsage > Memory", ("7.0", "suspend", "SUSPEND")),
    ("Margin = 1.5\nSTARTD_ATTRS = Margin\nSTARTD.PREEMPT = MemoryUsage > Memory * Margin",
     ("7.0", "evict", "PREEMPT")),
])
def test_startd_rules_get_the_slot_that_the_job_had(plimsoll, policy, expected):
    ads = [ad(0, used_mib=200), ad(1, used_mib=200, MemoryProvisioned=256), ad(2, status=5, used_mib=200)]
    assert actions(preview(plimsoll, policy, ads)) == [expected]


def test_the_glidein_policy_is_reported_and_its_repair_works(plimsoll):
    ads = [ad(0, used_mib=300), ad(1, used_mib=120)]
    broken = preview(plimsoll, SCENARIOS / "glidein-policy" / "policy.conf", ads)
    [preempt] = [each for each in broken["unevaluable"] if each["rule"] == "PREEMPT"]
    assert actions(broken) == [] and preempt["count"] == 2 and "isDefined" in preempt["cause"]
    assert actions(preview(plimsoll, SCENARIOS / "glidein-policy" / "policy-fixed.conf", ads)) == [
        ("7.0", "hold", "WANT_HOLD")]


def test_a_bare_macro_name_gets_a_hint(plimsoll):
    [failure] = preview(plimsoll, SCENARIOS / "wasted-memory" / "policy-ignored.conf", [ad(0)])["unevaluable"]
    assert failure["cause"] == "TooMuchTime is undefined" and "$(TooMuchTime)" in failure["hint"]


def test_a_warn_only_rule_is_shown_and_marked(plimsoll):
    [hit] = preview(plimsoll, OVER + "PLIMSOLL_WARN_ONLY = SYSTEM_PERIODIC_HOLD", [ad(0, used_mib=200)])["actions"]
    assert hit["action"] == "hold" and hit["warn_only"]


def test_against_shows_only_what_changes(plimsoll):
    old = plimsoll.write("old.conf", "SYSTEM_PERIODIC_HOLD = ProcId <= 2")
    policy = "SYSTEM_PERIODIC_HOLD = ProcId == 0 || ProcId == 3\nSYSTEM_PERIODIC_REMOVE = ProcId == 1"
    result = preview(plimsoll, policy, [ad(proc) for proc in range(5)], "--against", old)
    assert [(each["job"], each["action"], each.get("was")) for each in result["actions"]] == [
        ("7.1", "remove", "hold"), ("7.3", "hold", None)]
    assert actions(result, "spared") == [("7.2", "hold", "SYSTEM_PERIODIC_HOLD")]


def test_a_sweep_counts_the_jobs_at_each_value(plimsoll):
    policy = "M = 1\nOVER = (MemoryUsage > Memory * $(M))\nuse POLICY : WANT_HOLD_IF(OVER, 102, big)"
    ads = [ad(proc, used_mib=used) for proc, used in enumerate((100, 130, 200, 300))]
    rows = preview(plimsoll, policy, ads, "--sweep", "M=1,1.5, 2,4")["sweep"]
    assert [(row["value"], row["caught"]) for row in rows] == [("1", 3), ("1.5", 2), ("2", 1), ("4", 0)]

    table = plimsoll("preview", "policy.conf", "--jobs", "-", "--sweep", "M=1.5", input="".join(ads)).stdout
    assert table.splitlines()[-1].split() == ["1.5", "2", "50.0%", "1", "2", "0"]


def test_the_page_groups_by_rule_and_owner(plimsoll):
    plimsoll.write("policy.conf", OVER + "SYSTEM_PERIODIC_REMOVE = request_memory > 5\n"
                   "SYSTEM_PERIODIC_VACATE = ProcId > 9\n")
    ads = ad(0, used_mib=200, Owner='"b\x1b"') + ad(1, used_mib=300) + ad(2, used_mib=400) + ad(3, status=1)
    assert plimsoll("preview", "policy.conf", "--jobs", "-", input=ads).stdout == """\
4 jobs: 1 idle, 3 running

SYSTEM_PERIODIC_HOLD would hold 3 jobs  (policy.conf:1)
  where MemoryUsage > RequestMemory
    OWNER     JOBS   JOB
    ada          2   7.1       MemoryUsage = 300, RequestMemory = 128
                     7.2       MemoryUsage = 400, RequestMemory = 128
    b\\x1b        1   7.0       MemoryUsage = 200, RequestMemory = 128

SYSTEM_PERIODIC_VACATE would act on no job  (policy.conf:3)

SYSTEM_PERIODIC_REMOVE could not be evaluated on 1 job  (policy.conf:2)
  because request_memory is undefined
  did you mean RequestMemory?
  on 7.3

The policy would act on 3 of 4 jobs (75%).
`plimsoll check policy.conf` finds 1 likely mistake in this policy.
"""


def test_commands_in_the_policy_run_only_when_allowed(plimsoll):
    plimsoll.write("rule", "#!/bin/sh\ntouch ran\necho SYSTEM_PERIODIC_HOLD = true\n")
    plimsoll.write("policy.conf", "include command : ./rule\n")
    skipped = plimsoll("preview", "policy.conf", "--jobs", "-", input=ad(0))
    assert "policy.conf:1" in skipped.stderr and "skipped" in skipped.stderr
    assert not (plimsoll.work / "ran").exists()
    assert len(actions(preview(plimsoll, plimsoll.work / "policy.conf", [ad(0)], "--allow-commands"))) == 1


@pytest.mark.parametrize("form", ["-json", "-xml"])
def test_every_form_of_ads_gives_the_same_answer(plimsoll, form):
    long = made_ads("300")
    other = plimsoll("q", "-jobads", plimsoll.write("ads", long), form).stdout
    expected = sorted(actions(preview(plimsoll, OVER, [long])))
    assert expected and sorted(actions(preview(plimsoll, OVER, [other]))) == expected


@pytest.mark.parametrize("policy, more, message", [
    ("\nPREEMPT = a >", [], "policy.conf:2"),
    ("A = 1\n" + OVER, ["--sweep", "A=1,2"], "no rule of the policy uses $(A)"),
    ("A = 0\nSYSTEM_PERIODIC_HOLD = ProcId > $(A)", ["--sweep", "A=1,2 GB"], "with A = 2 GB"),
    (OVER, ["--sweep", "A"], "--sweep takes a macro"),
    (OVER, ["--against", "absent.conf"], "absent.conf"),
    (OVER, ["--jobs", TESTS / "samples" / "machine-dynamic.ad"], "no ClusterId"),
])
def test_bad_input_is_refused_with_its_cause(plimsoll, policy, more, message):
    plimsoll.write("policy.conf", policy)
    assert message in plimsoll("preview", "policy.conf", "--jobs", "-", *more, input=ad(0), status=2).stderr


def test_the_pools_queue_is_previewed_and_left_as_it_is(plimsoll):
    plimsoll.write("policy.conf", "SYSTEM_PERIODIC_REMOVE = ProcId == 1")
    assert json.loads(plimsoll("preview", "policy.conf", "--json").stdout)["jobs"] == 0
    plimsoll("submit", plimsoll.write("j.sub", "executable = /bin/true\nhold = true\nqueue 2\n"))
    assert actions(json.loads(plimsoll("preview", "policy.conf", "--json").stdout)) == [
        ("1.1", "remove", "SYSTEM_PERIODIC_REMOVE")]
    assert plimsoll("q", "-af", "JobStatus").stdout == "5\n5\n"


@pytest.mark.full
def test_it_agrees_with_condor_q_on_the_same_rule(plimsoll):
    rule = "JobStatus == 2 && ResidentSetSize{} / 1024 < RequestMemory / 3"
    ads = made_ads("2000")
    theirs = condor_tool("condor_q", "-jobads", plimsoll.write("ads", ads), "-constraint", rule.format("_RAW"),
                         "-format", "%d.", "ClusterId", "-format", "%d\n", "ProcId", check=True).stdout.split()
    ours = actions(preview(plimsoll, "SYSTEM_PERIODIC_HOLD = " + rule.format(""), [ads]))
    assert theirs and sorted(job for job, _, _ in ours) == sorted(theirs)
