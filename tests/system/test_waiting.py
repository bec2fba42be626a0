"""A job that grows: never touched while there is room, and held unseen while there is none."""
import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from guarding import meters
from harness import eventually

each_meter = pytest.mark.parametrize("meter", meters())

# Each passes 128 MB in the middle of something that a signal would spoil.
SCRIPTS = {
    "pipe": ("""python3 -u -c 'print("A" * 5000000)' |
                python3 -c 'import sys; kept = b"x" * (200 << 20); print(len(sys.stdin.read()))'""", "5000001\n"),
    "read": ("dd if=/dev/zero bs=200M count=1 status=none | wc -c", f"{200 << 20}\n"),
    "job control": ("set -m; dd if=/dev/zero of=/dev/null bs=200M count=1 status=none; echo $?", "0\n"),
    "script": ("script -qec 'dd if=/dev/zero of=/dev/null bs=200M count=1 status=none' /dev/null; echo $?", "0\n"),
}


def submit(pool, script, **commands):
    pool.plimsoll.write("job.sh", f"#!/bin/bash\nPATH=/usr/bin\n{script}\n")
    return pool.submit("", executable="job.sh", output="out", retry_request_memory=256, **commands)


def crowd(pool, **knobs):
    """Leaves room for 128 MB, until the gate is opened."""
    pool.configure(MEMORY=256, PLIMSOLL_GROW_WAIT=600, **knobs)
    pool.submit("wait:gate")


def is_held(pool):
    return any("\nState:\tt" in text for text in job_statuses(pool))


def job_statuses(pool):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == pool.work:
                yield (process / "status").read_text()
        except OSError:
            continue


def wait_while_held(pool, seconds=0):
    eventually(lambda: is_held(pool), "the job to be held")
    time.sleep(seconds)  # the length of the wait is what is tested: a longer one does as well
    pool.open("gate")


@each_meter
@pytest.mark.parametrize("case", SCRIPTS)
def test_with_room_it_is_not_paused(pool, meter, case):
    pool.configure(PLIMSOLL_METER=meter)
    job = submit(pool, SCRIPTS[case][0])
    assert pool.result(job, "NumJobStarts", "ExitCode", "PlimsollMemoryWait") == "1 0 undefined"
    assert pool.plimsoll.read("out") == SCRIPTS[case][1]


@each_meter
@pytest.mark.parametrize("case", SCRIPTS)
def test_without_room_it_waits_and_cannot_tell(pool, meter, case):
    crowd(pool, PLIMSOLL_METER=meter)
    job = submit(pool, SCRIPTS[case][0])
    wait_while_held(pool)
    assert pool.result(job, "NumJobStarts", "ExitCode", "PlimsollMemoryWait > 0") == "1 0 true"
    assert pool.plimsoll.read("out") == SCRIPTS[case][1]


def test_a_job_that_grows_in_short_bursts_is_held_too(pool):
    crowd(pool)
    job = submit(pool, """exec python3 -c '
import select
kept, nothing = [], select.epoll()
for _ in range(200): kept.append(b"x" * (1 << 20)); nothing.poll(0.002)'""")
    wait_while_held(pool)
    assert pool.result(job, "NumJobStarts", "ExitCode") == "1 0"


TRACED = "strace -o /dev/null dd if=/dev/zero bs=200M count=1 status=none | wc -c"


def test_with_room_a_job_under_a_debugger_grows_in_place(pool):
    assert pool.result(submit(pool, TRACED), "NumJobStarts", "ExitCode") == "1 0"


def test_one_that_cannot_be_held_restarts_and_the_log_says_why(pool):
    crowd(pool)
    job = submit(pool, TRACED.replace("count=1", "count=1000000"))
    pool.reaches(job, "JobStatus == 1 && RequestMemory == 256")
    assert "Reason: It could not be paused to wait for memory: dd (" in pool.plimsoll.read("jobs.log")
    assert "may not be traced" in pool.values(job, "VacateReason")[0]


def test_one_that_a_hold_has_harmed_is_never_resumed(pool):
    crowd(pool)
    job = submit(pool, """exec python3 -c '
import ctypes, os, select, socket, threading, time
ours, theirs = socket.socketpair(type=socket.SOCK_DGRAM)
theirs.send(b"one")
messages = ctypes.create_string_buffer(128)
receive = ctypes.CDLL(None).recvmmsg
threading.Thread(target=lambda: print(receive(ours.fileno(), messages, 2, 0, None), flush=True)).start()
os.spawnlp(os.P_NOWAIT, "sleep", "sleep", "600")
while select.select([ours], [], [], 0)[0]: pass
kept = b"x" * (200 << 20); time.sleep(600)'""")
    pool.reaches(job, "JobStatus == 1 && RequestMemory == 256")
    assert "cannot be taken up again (recvmmsg)" in pool.plimsoll.read("jobs.log")
    assert pool.plimsoll.read("out") == ""


@pytest.mark.parametrize("date", ["JobCurrentStartDate", "JobCurrentStartExecutingDate"])
def test_waiting_does_not_count_against_time_limits(pool, date):
    """The rule is true only if the time that the job ran and the time that it waited overlap."""
    crowd(pool)
    job = pool.submit("take:150 wait:judged", retry_request_memory=256,
                      periodic_hold=f"(time() - {date} + PlimsollMemoryWait > time() - QDate + 1.2) =?= true")
    wait_while_held(pool, 3)
    pool.reaches(job, "JobStatus == 5 || MemoryUsage >= 150")
    pool.open("judged")
    assert pool.result(job, "ExitCode", "NumJobStarts") == "0 1"


@pytest.mark.parametrize("then, ends", [("exit 0", "0 2 256"), ("exit 3", "3 2 256")])
def test_a_job_that_fails_after_a_long_wait_runs_once_more(pool, then, ends):
    crowd(pool)
    job = submit(pool, f"[ -e ran ] && {then}; touch ran; ./staged take:150 exit:124")
    wait_while_held(pool, 1.1)
    assert pool.result(job, "ExitCode", "NumJobStarts", "RequestMemory") == ends
    assert "failed after waiting" in pool.plimsoll.read("jobs.log")


def test_run_and_why_tell_of_that_second_run_and_of_the_first_ones_wait(pool):
    crowd(pool)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(pool.run, "take:150 exit:3", retry_request_memory=256, status=1)
        wait_while_held(pool, 1.1)
        out = run.result().stdout
    assert re.search(r"^2\.0 +exit 3 .*s  failed after waiting for memory and ran again$", out, re.M)
    assert ": 1 failed; 1 failed after waiting for memory and ran again.\n" in out
    assert float(re.search(r"1 job waited for memory, for ([\d.]+) s", out)[1]) >= 1
    assert pool.result("2.0", "PlimsollCumulativeMemoryWait >= 1", "PlimsollMemoryWait") == "true undefined"
    why = pool.plimsoll("why", "2.0").stdout
    assert "2 starts, 1 restart since it failed after waiting for memory" in why and "Waited " in why


def test_a_job_that_is_killed_while_held_runs_once_more_with_its_room(pool):
    crowd(pool)
    job = submit(pool, "[ -e ran ] && exit; touch ran; echo $$ >pid; exec ./staged take:150")
    eventually(lambda: is_held(pool), "the job to be held")
    time.sleep(1.1)
    os.kill(int(pool.plimsoll.read("pid")), signal.SIGKILL)
    pool.reaches(job, "JobStatus == 1 && RequestMemory == 256")
    pool.open("gate")
    assert pool.result(job, "ExitCode", "NumJobStarts") == "0 2"


def test_what_a_job_leaves_running_is_named(pool):
    pool.plimsoll.write("job.sh", "#!/bin/sh\n/bin/sleep 600 &\n")
    assert "job 1.0: killed what the job left running: " in pool.run("", executable="job.sh").stdout
    assert "killed what the job left running: " in pool.plimsoll.read("jobs.log")
