"""What config-val shows for a knob is what is in effect, however the knob came by its value."""
import pytest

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
