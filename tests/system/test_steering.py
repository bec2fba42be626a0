"""Watching and steering jobs: top, tail, prio, suspend, continue, wait JOB and guard --time."""
import os
import pty
import re
import select
import termios
from pathlib import Path

import pytest

from harness import PATIENCE_S, eventually
from processes import kill_service

TALKER = "#!/bin/sh\necho $$ > pid; echo first; echo aside >&2\nwhile [ ! -e go ]; do sleep 0.01; done; echo last\n"

WRITER = "import os\nwhile not os.path.exists('go'):\n    assert os.write(1, bytes(1 << 24)) == 1 << 24\n"


def start_talker(pool, **commands):
    pool.plimsoll.write("talker", TALKER)
    job = pool.submit("", executable="talker", **commands)
    pool.reaches(job, "JobStatus == 2")
    eventually(lambda: pool.marks("pid"))
    return job


def is_stopped(pool):
    return Path(f"/proc/{pool.marks('pid')[0]}/stat").read_text().rpartition(")")[2].split()[0] in "TtD"


def test_a_suspended_job_stands_still_through_a_crash_until_it_is_continued(pool, plimsoll):
    job = start_talker(pool)
    assert plimsoll("continue", job, status=1).stderr == "\nJob 1.0 not running to be continued\n"
    assert plimsoll("suspend", job).stdout == "Job 1.0 suspended\n"
    eventually(lambda: is_stopped(pool))
    pool.open("go")
    kill_service(plimsoll)
    assert plimsoll("suspend", job, status=1).stderr == "\nJob 1.0 not running to be suspended\n"
    assert pool.values(job, "JobStatus", "TotalSuspensions") == ["7 1"]
    assert plimsoll("continue", "-all").stdout == "All jobs have been continued\n"
    assert pool.result(job, "ExitCode", "NumJobStarts") == "0 1"
    plimsoll("wait", "jobs.log")
    assert re.findall(r"Job was (\w*suspended)", plimsoll.read("jobs.log")) == ["suspended", "unsuspended"]


@pytest.mark.parametrize("command, outcome", [("hold", "JobStatus == 5"), ("vacate-job", "NumJobStarts == 2")])
def test_a_suspended_job_can_be_stopped(pool, plimsoll, command, outcome):
    job = start_talker(pool)
    pid = pool.marks("pid")[0]
    plimsoll("suspend", job)
    eventually(lambda: is_stopped(pool))
    plimsoll(command, job)
    pool.reaches(job, outcome)
    eventually(lambda: not Path(f"/proc/{pid}").exists())


def test_a_suspension_cuts_no_write_short(plimsoll):
    plimsoll.write("writer.py", WRITER)
    plimsoll("run", "--detach", "--", "bash", "-o", "pipefail", "-c", "touch begun; python3 writer.py | wc -c")
    eventually((plimsoll.work / "begun").exists)
    eventually(lambda: plimsoll("suspend", 1, status=None).returncode == 0)
    for _ in range(40):
        plimsoll("continue", 1)
        plimsoll("suspend", 1)
    plimsoll("continue", 1)
    plimsoll.write("go", "")
    plimsoll("wait", 1)


def test_a_rule_that_suspends_cuts_no_write_short(pool, plimsoll):
    pool.configure(WANT_SUSPEND="true", SUSPEND="TARGET.Pause =?= true", CONTINUE="TARGET.Pause =!= true")
    plimsoll.write("writer.py", WRITER)
    plimsoll("run", "--detach", "-append", "log = jobs.log", "--", "bash", "-o", "pipefail", "-c",
             "touch begun; python3 writer.py | wc -c")
    eventually((plimsoll.work / "begun").exists)
    for count in range(1, 21):
        for value, event in ("true", "was suspended"), ("false", "was unsuspended"):
            plimsoll("qedit", 1, "Pause", value)
            eventually(lambda: plimsoll.read("jobs.log").count(event) == count)
    plimsoll.write("go", "")
    plimsoll("wait", 1)


def test_prio_sets_and_adjusts_also_jobs_that_are_not_yet_let_in(pool, plimsoll):
    pool.configure(NUM_CPUS=1)
    pool.submit("wait:go")
    pool.submit("mark:job$(Process)", queue=3)
    pool.submit("mark:late$(Process)", queue=2, max_materialize=1)
    for words in ["-p 5 2.2", "+2 2", "-3 2.0", "-9 3"]:
        assert plimsoll("prio", *words.split()).stdout == ""
    assert pool.values(2, "JobPrio") == ["-1", "2", "7"]
    assert "9.0" in plimsoll("prio", "+1", "9.0").stderr
    plimsoll("prio", "2.0", status=1)
    pool.open("go")
    plimsoll("wait", "-all")
    assert pool.marks() == ["job2", "job1", "job0", "late0", "late1"]


def test_tail_shows_the_end_and_follows_until_the_job_ends(pool, plimsoll):
    job = start_talker(pool, output="out", error="err")
    eventually(lambda: plimsoll("tail", "-no-stdout", "-stderr", job).stdout == "aside\n")
    assert plimsoll("tail", "-maxbytes", 3, job).stdout == "st\n"
    with plimsoll.start("tail", "-f", job) as follower:
        assert follower.stdout.readline() == "first\n"
        pool.open("go")
        assert follower.communicate(timeout=PATIENCE_S)[0] == "last\n" and follower.returncode == 0
    assert plimsoll("tail", "9.0", status=1).stderr == "No such job: 9.0\n"
    held = pool.submit("", hold="true")
    assert "is held, and has not started" in plimsoll("tail", held, status=1).stderr
    plimsoll("rm", held)
    assert "was removed before it started" in plimsoll("tail", held, status=1).stderr


def test_wait_takes_jobs_and_says_how_they_ended(pool, plimsoll):
    plimsoll.write("fails", "#!/bin/sh\nseq 100000 >&2; printf 'no \\033[1mluck\\n' >&2; exit 3\n")
    pool.submit("$(steps)", queue="steps in (exit:0, wait:go)")
    plimsoll("wait", "1.0")
    assert plimsoll("wait", "-wait", 0, 1, status=1).stdout == "Time expired.\n"
    said = plimsoll("wait", pool.submit("x", executable="fails"), status=1).stdout
    assert said.startswith("Job 2.0 failed with exit code 3: fails x\n  | 99992\n")
    assert said.endswith("  | 100000\n  | no \\x1b[1mluck\n")
    assert "is held" in plimsoll("wait", pool.submit("", hold="true"), status=1).stdout
    assert "no job or log file 9" in plimsoll("wait", 1, 9, status=1).stderr
    assert "no job or log file 0" in plimsoll("wait", 0, status=1).stderr
    pool.open("go")
    plimsoll("wait", 1)


def test_top_shows_use_against_lease_and_request(pool, plimsoll):
    pool.submit("take:100 mark:full wait:go", request_memory=512)
    pool.submit("exit:0", hold="true")
    row = r"^1\.0 +run +\S+ +\d+ +1\d\d MB +1\d\d MB +512 MB +512 MB +[_.]*\. +staged take:100 mark:full wait:go$"
    eventually(lambda: re.search(row, plimsoll("top").stdout, re.M))
    assert re.search(r"^2\.0 +held", plimsoll("top").stdout, re.M) and "1.0" not in plimsoll("top", 2).stdout


def test_top_gives_no_figure_for_a_request_that_is_no_limit_and_tail_names_a_missing_file(pool, plimsoll):
    plimsoll("run", "--detach", "--", "./staged", "mark:begun", "wait:go")
    pool.reaches("1.0", "JobStatus == 2")
    shown = plimsoll("top", 1).stdout
    assert shown.startswith("In the whole pool: 1 running") and re.search(r"^1\.0 run .* auto ", shown, re.M)
    assert "nonesuch: No such file" in plimsoll("tail", 1, "nonesuch", status=1).stderr


def test_top_gives_the_terminal_back(plimsoll):
    screen, terminal = pty.openpty()
    modes, shown = termios.tcgetattr(terminal), b""
    with plimsoll.start("top", stdin=terminal, stdout=terminal) as top:
        for awaited, key in [(b"COMMAND", b"q"), (b"\033[?1049l", b"")]:
            while awaited not in shown:
                assert select.select([screen], [], [], PATIENCE_S)[0]
                shown += os.read(screen, 4096)
            os.write(screen, key)
    assert top.returncode == 0 and termios.tcgetattr(terminal) == modes
    os.close(screen)
    os.close(terminal)


def test_guard_stops_a_command_when_its_time_is_up(plimsoll):
    assert "time limit of 0.1 s" in plimsoll("guard", "--time", "0.1", "--", "sleep", 600, status=124).stderr
    plimsoll("guard", "--time", "1h 30min", "--", "sh", "-c", "exit 3", status=3)
    for slip in ["0", "ten", "1h30", "-1", "1:30", "5ms", "", "9" * 30]:
        assert "a time such as" in plimsoll("guard", "--time", slip, "--", "true", status=2).stderr
