"""Each of tests/scenarios goes as its README says that a user wants."""
import re
import subprocess

import pytest

from harness import PLIMSOLL, eventually
from jobs import COMPLETED, HELD, LONG_S, REMOVED, RUNNING
from scenario import Stage, config_text, fate


def stage(plimsoll, scenario, *configs, extra=""):
    plimsoll.config.write_text(config_text(scenario, *configs) + extra)
    return Stage(scenario, plimsoll.work, plimsoll)


@pytest.mark.parametrize("submit_file, last_request", [
    ("value.sub", 512), ("list.sub", 512), ("times-four.sub", 512), ("capped.sub", 512), ("addition.sub", 384),
    ("addition-units.sub", 384), ("float.sub", 288), ("by-release.sub", 512),
])
def test_retries_climb_until_the_job_fits(plimsoll, submit_file, last_request):
    play = stage(plimsoll, "retry-memory", "policy.conf")
    play.submit(submit_file)
    eventually(lambda: play.jobs()[1].request == last_request, "the last step")
    small, large = play.finish(COMPLETED, COMPLETED)
    assert (fate(small), small.request, small.starts) == ("exit 0", 128, 1)
    assert (fate(large), large.request) == ("exit 0", last_request)


@pytest.mark.parametrize("grows, starts", [("true", 1), ("false", 3)])
def test_a_retry_follows_any_stop_for_memory(plimsoll, grows, starts):
    play = stage(plimsoll, "retry-memory", "policy-wrong-subcode.conf", extra=f"GROW_IN_PLACE = {grows}\n")
    play.submit("list.sub")
    eventually(lambda: play.jobs()[1].request == 512, "the last step")
    large = play.finish(COMPLETED, COMPLETED)[1]
    assert (fate(large), large.starts) == ("exit 0", starts)


def test_the_ladder_is_shown_at_submit_and_ends_at_the_largest_slot(plimsoll):
    play = stage(plimsoll, "retry-memory", "policy.conf", extra="MEMORY = 256\n")
    plimsoll.write("one.sub", plimsoll.read("times-four.sub").replace("(50 300)", "(300)"))
    submitted = plimsoll("submit", "one.sub")
    assert re.search("128.*(256|512)", submitted.stdout + submitted.stderr)
    held, = play.wait(HELD)
    assert held.request == 256 and "largest slot" in held.reason


def test_a_retry_with_the_wrong_name_is_reported_and_never_left_idle(plimsoll):
    play = stage(plimsoll, "retry-memory", "policy.conf")
    assert re.search("wrong-name.sub:5.*RequestMemory", plimsoll("submit", "wrong-name.sub").stderr, re.DOTALL)
    assert [fate(job) for job in play.finish(COMPLETED, HELD)] == ["exit 0", "held 21/102"]


def test_the_broken_glidein_policy_is_refused_before_any_job_runs(plimsoll):
    play = stage(plimsoll, "glidein-policy", "policy.conf")
    assert re.search(r"config:\d+.*isDefined", plimsoll("submit", "job.sub", status=1).stderr)
    assert not play.jobs()


def test_the_fixed_glidein_policy_holds_only_the_guilty(plimsoll):
    play = stage(plimsoll, "glidein-policy", "policy-fixed.conf")
    play.submit("job.sub", "innocent.sub")
    guilty, innocent = play.finish(HELD, COMPLETED)
    assert (fate(guilty), fate(innocent)) == ("held 21/102", "exit 0")
    assert guilty.usage > 128 * 1.1, "a margin of a tenth means a tenth"


def test_the_fixed_glidein_job_is_removed_by_its_own_rule(plimsoll):
    play = stage(plimsoll, "glidein-policy", extra="CGROUP_MEMORY_LIMIT_POLICY = none\n")
    play.submit("job-fixed.sub")
    removed, = play.wait(REMOVED)
    assert "PeriodicRemove" in removed.reason


@pytest.mark.parametrize("mend", [[("qedit", "1", "RequestMemory", "0.375GB"), ("release", "1")],
                                  [("release", "1", "--memory", "3x")]])
def test_held_jobs_are_mended_and_judged_by_their_new_run(plimsoll, mend):
    play = stage(plimsoll, "hold-edit-release", "policy.conf")
    play.submit("jobs.sub")
    assert [fate(job) for job in play.wait(RUNNING, HELD, HELD)[1:]] == ["held 21/102"] * 2
    assert re.search(r"1\.2 .*128 MB.*release 1(\.2)? --memory", plimsoll("q", "-hold").stdout)
    assert "RequestMemory" in plimsoll("qedit", "1", "request_memory", "384", status=1).stderr
    for command in mend:
        plimsoll(*command)
    jobs = play.finish(COMPLETED, COMPLETED, COMPLETED)
    assert [(fate(job), job.starts) for job in jobs] == [("exit 0", 1), ("exit 0", 2), ("exit 0", 2)]
    assert [job.request for job in jobs[1:]] == [384, 384]


def test_a_limit_in_the_queue_names_the_clause_that_fired(plimsoll):
    play = stage(plimsoll, "startd-limit", "schedd-limit.conf")
    play.submit("small.sub", "big.sub")
    small, big = play.finish(COMPLETED, REMOVED)
    assert fate(small) == "exit 0"
    assert re.search(r"ImageSize >= 250000.*ImageSize (is|=) \d+", big.reason)


def test_a_limit_that_mixes_units_is_reported(plimsoll):
    stage(plimsoll, "startd-limit", "startd-limit.conf")
    assert re.search(r"config:\d+.*KiB.*MiB", plimsoll("submit", "small.sub", status=None).stderr)


def test_a_restart_loop_ends_in_a_hold_that_names_the_rule(plimsoll):
    play = stage(plimsoll, "startd-limit", extra="PREEMPT = ImageSize > 1000\n")
    play.submit("small.sub")
    held, = play.wait(HELD)
    assert held.starts > 1 and "PREEMPT" in held.reason


def test_a_limit_relative_to_the_slot(plimsoll):
    play = stage(plimsoll, "startd-limit", "startd-limit-fixed.conf")
    play.submit("small.sub", "big.sub")
    assert [fate(job) for job in play.finish(COMPLETED, HELD)] == ["exit 0", "held 21/102"]


def set_times(plimsoll, config, waste_s, limit_s):
    text = config_text("wasted-memory", config)
    plimsoll.config.write_text(text.replace("> 8)", f"> {waste_s})").replace("> 20)", f"> {limit_s})"))


def test_a_new_rule_is_previewed_and_then_reaches_running_jobs(plimsoll):
    play = stage(plimsoll, "wasted-memory")
    play.submit("wasteful.sub", "busy.sub")
    play.wait(RUNNING, RUNNING)
    script = plimsoll.read("preview.sh").replace("> 4)", ">= 0)")
    env = {**plimsoll.env, "PATH": f"{PLIMSOLL.parent / 'condor'}:{plimsoll.env['PATH']}"}
    listed = subprocess.check_output(["sh", "-c", script], env=env, text=True)
    assert re.fullmatch(r"1\.0 \S+ true true\n2\.0 \S+ true false\n", listed)

    set_times(plimsoll, "policy.conf", -1, LONG_S)
    foreseen = plimsoll("preview", plimsoll.config).stdout
    assert "1.0" in foreseen and "2.0" not in foreseen
    plimsoll("reconfig")
    wasteful, busy = play.finish(HELD, COMPLETED)
    assert (fate(wasteful), fate(busy)) == ("held 26/7", "exit 0")
    assert re.fullmatch(r"Used 2\d MB of 1024 MB requested", wasteful.reason)


def test_a_released_job_gets_its_full_time_again(plimsoll):
    play = stage(plimsoll, "wasted-memory")
    set_times(plimsoll, "policy-fixed.conf", LONG_S, 1)
    play.submit("slow.sub")
    assert fate(*play.wait(HELD)) == "held 26/8"
    plimsoll("release", "1")
    held, = play.wait(HELD)
    assert (fate(held), held.starts) == ("held 26/8", 2)
    assert int(plimsoll("q", "-af", "EnteredCurrentStatus - JobCurrentStartDate").stdout) > 1


def test_a_bare_macro_name_is_reported(plimsoll):
    stage(plimsoll, "wasted-memory", "policy-ignored.conf")
    assert "$(TooMuchTime)" in plimsoll("submit", "slow.sub", status=None).stderr
