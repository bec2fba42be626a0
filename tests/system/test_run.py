"""The main job: `plimsoll run`."""
import os
import pty
import re
import signal

import pytest

from harness import ROOT


def test_the_example_fits_retries_and_holds(plimsoll):
    out = plimsoll("run", ROOT / "examples" / "first" / "memory.sub", status=1).stdout
    assert re.search(r"^1\.0 +exit 0 +\d\d MB +128 MB +\S+ s$", out, re.M)
    assert re.search(r"^1\.1 +exit 0 +\d{3} MB +256 MB .* grew from 128 MB", out, re.M)
    assert re.search(r"^1\.2 +held", out, re.M)

    mend = re.search(r"plimsoll (release 1\.2 --memory \w+)", out)[1]
    plimsoll(*mend.split())
    plimsoll("wait", "memory.log")
    assert plimsoll("history", "1.2", "-af", "ExitCode").stdout == "0\n"


def test_the_status_says_whether_every_job_succeeded(pool):
    assert "2 succeeded" in pool.run("exit:0", queue=2).stdout
    out = pool.run("exit:$(Process)", queue=2, error="err.$(Process)", status=1).stdout
    assert "1 succeeded, 1 failed" in out and "err.1" in out
    assert "1 removed" in pool.run("wait:never", periodic_remove="true", status=1).stdout
    assert "plimsoll release 4.0" in pool.run("exit:0", hold="true", status=1).stdout


@pytest.mark.parametrize("commands, complaint", [
    ({"executable": "missing"}, "job.sub:1"),
    ({"log": "no/such/folder/log"}, "job.sub:4"),
    ({"periodic_hold": "1 +"}, "job.sub:5"),
    ({"request_memory": "900 GB"}, "RequestMemory is 900 GB, but the largest slot has 2 GB"),
    ({"request_cpus": 5}, "RequestCpus is 5"),
    ({"requirements": "TARGET.HasUnicorn"}, "HasUnicorn"),
])
def test_a_mistake_queues_nothing(pool, commands, complaint):
    assert complaint in pool.run("exit:0", status=2, **commands).stderr
    assert pool.values("-all", "ClusterId") == []


def test_it_waits_for_a_release_that_time_will_bring(pool):
    pool.run("exit:0", hold="true", periodic_release="time() > EnteredCurrentStatus")


def test_a_count_of_zero_runs_nothing(pool):
    assert "no jobs" in pool.run("mark:ran", queue=0).stderr and not pool.marks()


def test_a_large_batch_is_summed_up(pool):
    out = pool.run("", executable="/bin/true", queue=50).stdout
    assert "50 succeeded" in out and "Peak memory: median" in out and "JOB" not in out and "\033" not in out


def test_a_request_that_is_far_off_draws_advice(pool):
    assert re.search(r"request_memory = 128 ?MB", pool.run("take:20", request_memory="2 GB", queue=8).stdout)


def test_a_rule_that_cannot_be_evaluated_is_reported(pool):
    out = pool.run("exit:0", "+Limit = \"high\"", on_exit_hold="MemoryUsage > Limit").stdout
    assert re.search("Warning: .*OnExitHold", out)


def test_an_interrupt_removes_its_jobs_and_no_others(pool):
    other = pool.submit("wait:never")
    with pool.plimsoll.start("run", pool.plimsoll.write("job.sub", pool.describe("mark:a wait:never", queue=5))) as run:
        pool.marked("a")
        run.send_signal(signal.SIGINT)
        assert "5 removed" in run.communicate()[0] and run.returncode == 1
    assert pool.values("-all", "strcat(ClusterId, \".\", ProcId)") == [other]


def test_a_terminal_gets_a_live_bar(pool):
    file = pool.plimsoll.write("job.sub", pool.describe("wait:gate", queue=2))
    ours, theirs = pty.openpty()
    with pool.plimsoll.start("run", file, stdout=theirs, env={**pool.plimsoll.env, "NO_COLOR": "1"}) as run:
        shown = b""
        while not re.search(rb"\r\033\[K\[>+\] 0/2 done, 2 running, 0 idle, 0 held, 0 retried", shown):
            shown += os.read(ours, 4096)
        pool.open("gate")
        while b"2 succeeded" not in shown:
            shown += os.read(ours, 4096)
        assert run.wait() == 0
    os.close(ours)
    os.close(theirs)
