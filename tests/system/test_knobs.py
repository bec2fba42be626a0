"""What config-val shows for a knob is what is in effect, however the knob came by its value."""
import re

import pytest

from harness import eventually
from jobs import submit


def test_a_knob_follows_the_macro_in_its_default(pool):
    pool.configure(MaxVacateTime=0)
    assert pool.plimsoll("config-val", "MachineMaxVacateTime").stdout == "0\n"
    pool.plimsoll.write("stubborn", "#!/bin/sh\ntrap '' TERM\necho up > up\nwhile :; do sleep 1; done\n")
    job = pool.submit("", executable="stubborn")
    pool.marked("up")
    pool.plimsoll("rm", job)
    assert pool.result(job, "JobStatus") == "3"


@pytest.mark.parametrize("knob", ["MAX_JOBS_PER_SUBMISSION", "SCHEDD.MAX_JOBS_PER_SUBMISSION"])
def test_a_submit_may_have_no_more_jobs_than_the_config_allows(plimsoll, knob):
    plimsoll.config.write_text(f"{knob} = 3\n")
    submit(plimsoll, "hold = true", count=3)
    assert "MAX_JOBS_PER_SUBMISSION" in plimsoll("submit", "-", input="executable = /bin/true\nqueue 2\nqueue 2",
                                                 status=1).stderr


def test_a_knob_that_is_set_for_its_daemon_alone_is_in_effect(pool):
    execute = pool.work / "execute"
    execute.mkdir()
    pool.configure(f"STARTD.EXECUTE = {execute}", "STARTER.STARTER_JOB_ENVIRONMENT = SITE=here",
                   "STARTD.MACHINE_RESOURCE_Licences = 2000000")
    pool.run("SITE _CONDOR_SCRATCH_DIR", executable="/usr/bin/printenv", output="out", request_Licences=1500000)
    site, scratch = pool.plimsoll.read("out").split()
    assert site == "here" and scratch.startswith(str(execute))


def test_a_count_of_a_resource_below_zero_is_not_taken_for_a_name(pool):
    pool.configure(MACHINE_RESOURCE_Licences=-1)
    assert "at least 0" in pool.plimsoll("status", status=1).stderr


@pytest.mark.parametrize("line", ["LOCAL_CONFIG_DIR = loop", "include ifexist : loop"])
def test_a_part_of_the_config_that_cannot_be_read_is_not_passed_over(plimsoll, line):
    (plimsoll.work / "loop").symlink_to("loop")
    plimsoll.config.write_text(line + "\n")
    assert "symbolic links" in plimsoll("config-val", "MEMORY", status=1).stderr


def test_an_included_script_needs_no_interpreter_line(plimsoll):
    plimsoll.write("size", "echo MEMORY = $1\n").chmod(0o755)
    plimsoll.config.write_text("include command : ./size 77\n")
    assert plimsoll("config-val", "MEMORY").stdout == "77\n"


def test_the_queue_may_have_no_more_jobs_than_the_config_allows(plimsoll):
    plimsoll.config.write_text("MAX_JOBS_PER_OWNER = 5\n")
    submit(plimsoll, "hold = true", count=3)
    assert "6 jobs, and MAX_JOBS_PER_OWNER is 5" in plimsoll("submit", "-", input="executable = /bin/true\nqueue 3",
                                                             status=1).stderr
    submit(plimsoll, "hold = true", count=2)
    assert len(plimsoll("q", "-af", "ProcId").stdout.split()) == 5


def test_the_event_log_has_jobs_that_keep_no_log(plimsoll):
    plimsoll.config.write_text(f"EVENT_LOG = {plimsoll.work}/events\n")
    plimsoll("submit", "-", input="executable = /bin/true\nqueue 2")
    eventually(lambda: (plimsoll.work / "events").exists() and plimsoll.read("events").count("Job terminated") == 2)
    assert [plimsoll.read("events").count(text) for text in ("Job submitted", "Job executing")] == [2, 2]


def test_a_knob_that_has_no_effect_is_named(plimsoll):
    plimsoll.config.write_text("USER_JOB_WRAPPER = /bin/env\nEVENT_LOG = /absent/events\n"
                               "use FEATURE : PartitionableSlot\n")
    job = "executable = /bin/true\nhold = true\nrequest_memory = 64\nqueue"
    for said in plimsoll("submit", "-", input=job).stderr, plimsoll("reconfig").stderr:
        assert sorted(re.findall(r":(\d):1: warning: (\w+) has no effect", said)) == [
            ("1", "USER_JOB_WRAPPER"), ("2", "EVENT_LOG")]
