"""The pool goes on by itself after a crash or an outage, and keeps out of jobs, guards and copies."""
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import PLIMSOLL, Sandbox, eventually
from processes import crash_service, helpers, is_alive, kill, kill_service, service_pid

needs_fuse = pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="this kernel has no FUSE")


def pool_log(pool):
    log = pool.plimsoll.home / "pool.log"
    return log.read_text() if log.exists() else ""


def is_off(pool):
    return not (pool.plimsoll.home / "pool.pid").exists() and not helpers(pool.plimsoll, "pool-keeper")


def test_waiting_jobs_go_on_after_crash_upon_crash_with_no_command(pool):
    pool.configure(NUM_CPUS=1)
    pool.submit("mark:a wait:gate$(Process)", queue=3)
    for number in range(2):
        pool.marked("a", number + 1)
        crash_service(pool.plimsoll)
        pool.open(f"gate{number}")
    pool.marked("a", 3)
    pool.open("gate2")
    pool.plimsoll("wait", "jobs.log")
    assert len(pool.marks("a")) == 3
    eventually(lambda: len(helpers(pool.plimsoll, "pool-keeper")) == 1, "the earlier keepers to go")


def test_a_killed_keeper_is_replaced(pool):
    pool.submit("wait:never")
    first, = helpers(pool.plimsoll, "pool-keeper")
    kill(first)
    eventually(lambda: helpers(pool.plimsoll, "pool-keeper"), "another keeper")


def test_a_deleted_socket_is_made_again(pool):
    job = pool.submit("wait:never")
    service = service_pid(pool.plimsoll)
    (pool.plimsoll.home / "pool.socket").unlink()
    pool.plimsoll("rm", job)
    assert service_pid(pool.plimsoll) == service


def test_the_keeper_tries_until_a_service_can_start_and_complains_once(pool):
    pool.configure(NUM_CPUS=1)
    pool.submit("mark:a wait:gate", queue=2)
    pool.marked("a")
    pool.configure("this is no setting")
    crash_service(pool.plimsoll)
    pool.open("gate")
    eventually(lambda: "config:" in pool_log(pool), "the refusal")
    pool.configure(NUM_CPUS=1)
    pool.marked("a", 2)
    assert pool_log(pool).count("config:") == 1


@pytest.mark.parametrize("crashes_first", [False, True])
def test_a_pool_that_is_off_stays_off(pool, crashes_first):
    pool.submit("mark:a wait:never")
    pool.marked("a")
    if crashes_first:
        crash_service(pool.plimsoll)
    pool.plimsoll("off", "-fast")
    eventually(lambda: is_off(pool), "the keeper to go")
    assert pool.values("1", "JobStatus") == ["1"] and pool.marks("a") == ["a"]


def test_a_terminated_service_is_not_replaced(pool):
    pool.submit("wait:never")
    kill_service(pool.plimsoll, signal.SIGTERM)
    assert not helpers(pool.plimsoll, "pool-keeper")


def begin_slow_off(pool, on_term=":"):
    pool.plimsoll.write("slow", f"#!/bin/sh\ntrap '{on_term}; touch vacating; ./staged wait:gate; exit' TERM\n"
                        "./staged mark:trapped\nwhile :; do sleep 0.05; done\n")
    pool.submit("", executable="slow", getenv="true", log=None)
    pool.marked("trapped")
    off = pool.plimsoll.start("off")
    eventually((pool.work / "vacating").exists, "the job to be vacated")
    return off


def test_what_is_accepted_while_the_pool_turns_off_is_run(pool):
    with begin_slow_off(pool) as off:
        pool.submit("mark:late")
        pool.open("gate")
        assert off.wait() == 0
    pool.marked("late")


def test_what_a_vacated_job_submits_does_not_undo_the_off(pool):
    pool.plimsoll.write("late.sub", pool.describe("mark:late"))
    with begin_slow_off(pool, f"{PLIMSOLL} submit late.sub") as off:
        pool.open("gate")
        assert off.wait() == 0
    assert is_off(pool) and pool.values("2", "JobStatus") == ["1"]


def test_a_job_that_submits_after_a_crash_waits_for_the_next_service(pool):
    pool.configure(EXECUTE=pool.work)
    pool.plimsoll.write("next.sub", pool.describe("mark:next wait:end"))
    pool.plimsoll.write("ask", f"#!/bin/sh\n./staged mark:a wait:gate\n{PLIMSOLL} submit next.sub\n")
    job = pool.submit("", executable="ask", getenv="true")
    pool.marked("a")
    crash_service(pool.plimsoll)
    pool.open("gate")
    assert pool.result(job, "ExitCode") == "0"
    pool.open("end")
    assert pool.result("2.0", "NumJobStarts", "ExitCode") == "1 0"


def test_no_service_starts_under_a_guard(pool):
    guarded = ["guard", "--memory", "1G", "--", PLIMSOLL]
    pool.plimsoll.write("job.sub", pool.describe("exit:0"))
    for command in ["submit", "job.sub"], ["serve"]:
        assert "start it outside" in pool.plimsoll(*guarded, *command, status=1).stderr
    pool.plimsoll("serve", "--detach")
    pool.plimsoll(*guarded, "submit", "job.sub")
    assert pool.result("1.0", "ExitCode") == "0"


def test_a_job_may_have_a_pool_of_its_own_in_its_scratch_folder(pool):
    pool.plimsoll.write("inner.sub", pool.describe("mark:inner", log=None))
    pool.plimsoll.write("nest", f"#!/bin/sh\nexport PLIMSOLL_HOME=$TMPDIR/pool\n"
                        f"{PLIMSOLL} run inner.sub && {PLIMSOLL} off\n")
    assert pool.result(pool.submit("", executable="nest", getenv="true", request_memory=1024), "ExitCode") == "0"
    assert pool.marks("inner") == ["inner"]


def test_a_copy_of_a_running_pool_leaves_the_original_alone(pool):
    job = pool.submit("mark:a wait:gate")
    pool.reaches(job, "JobStatus == 2")
    with Sandbox() as copy:
        subprocess.run(["cp", "-a", pool.plimsoll.home, copy.home], check=False)
        assert copy("q", "-af", "ClusterId").stdout == "1\n" and copy("history", "-af", "ClusterId").stdout == ""
        assert "not running" in copy("off").stdout
        for command in ["status"], ["rm", "-all"]:
            assert "is a copy of the pool in" in copy(*command, status=1).stderr

        (copy.home / "pool.origin").unlink()
        copy.config.write_text("START = false\n")
        copy("status")
    pool.open("gate")
    assert pool.result(job, "NumJobStarts", "ExitCode") == "1 0"


def test_a_pool_that_has_been_moved_is_no_copy(pool):
    job = pool.submit("exit:0", hold="true")
    kill_service(pool.plimsoll)
    pool.plimsoll.home = pool.plimsoll.home.rename(pool.plimsoll.base / "moved")
    pool.plimsoll.env["PLIMSOLL_HOME"] = str(pool.plimsoll.home)
    pool.plimsoll("release", job)
    assert pool.result(job, "ExitCode") == "0"


@pytest.mark.parametrize("restarts", [False, True])
def test_events_wait_for_their_folder_to_come_back(pool, restarts):
    (pool.work / "logs").mkdir()
    job = pool.submit("exit:0", hold="true", log="logs/j.log", requirements="Cpus > 0 && Go =?= true")
    (pool.work / "logs").rename(pool.work / "away")
    for command in "release", "hold", "release", "hold", "rm":
        pool.plimsoll(command, job)
    if restarts:
        kill_service(pool.plimsoll)
        pool.plimsoll("status")
    (pool.work / "away").rename(pool.work / "logs")
    pool.plimsoll("wait", "logs/j.log")
    assert pool.events(job, "logs/j.log") == [0, 13, 12, 13, 12, 9]


def test_a_log_that_is_a_pipe_gets_every_event_once_it_is_read(pool):
    pool.submit("", executable="/bin/true", hold="true", log="pipe", queue=1000)
    (pool.work / "pipe").unlink()
    os.mkfifo(pool.work / "pipe")
    with open(os.open(pool.work / "pipe", os.O_RDWR)) as pipe:
        pool.plimsoll("rm", "1")
        pool.run("exit:0")
        text = "".join(pipe.readline() for _ in range(3 * 1000))
    assert re.findall(r"^009 \(001\.(\d+)\.000\) .*\n\t.*\n\.\.\.$", text, re.M) == [f"{n:03}" for n in range(1000)]


def test_a_killed_log_writer_loses_nothing(pool):
    job = pool.submit("exit:0", hold="true")
    kill(*helpers(pool.plimsoll, "log-writer"))
    pool.plimsoll("rm", job)
    pool.plimsoll("wait", "jobs.log")
    assert pool.events(job) == [0, 9] and "events are waiting" not in pool_log(pool)


class FileServer:
    """A FUSE mount at net, of the folder real."""

    def __init__(self, work):
        self.real, self.net = work / "real", work / "net"
        self.real.mkdir()
        self.net.mkdir()
        self.mount()

    def mount(self):
        self.process = subprocess.Popen([shutil.which("bindfs"), "-f", self.real, self.net])
        eventually(self.net.is_mount, "the mount")

    def die(self):
        self.process.kill()
        self.process.wait()

    def unmount(self):
        subprocess.run(["umount", "--lazy", "--no-canonicalize", self.net], check=True)


@pytest.fixture
def server(pool):
    server = FileServer(pool.work)
    yield server
    server.die()
    server.unmount()


@pytest.mark.full
@needs_fuse
@pytest.mark.parametrize("is_unmounted", [False, True])
def test_events_outlast_an_outage_of_their_filesystem(pool, server, is_unmounted):
    job = pool.submit("mark:a wait:gate", log="net/j.log")
    pool.marked("a")
    server.die()
    if is_unmounted:
        server.unmount()
    pool.open("gate")
    pool.result(job, "ExitCode")
    eventually(lambda: "events are waiting" in pool_log(pool), "the outage to be met")
    if not is_unmounted:
        server.unmount()
    server.mount()
    pool.plimsoll("wait", "real/j.log")
    assert pool.events(job, "real/j.log") == [0, 1, 5]


@pytest.mark.full
@needs_fuse
def test_a_log_that_hangs_stops_nothing_else(pool, server):
    for number in range(40):
        (server.real / str(number)).mkdir()
    pool.submit("", executable="/bin/true", log="net/$(Process)/j.log", hold="true", queue=40)
    server.process.send_signal(signal.SIGSTOP)
    pool.plimsoll("release", "1")
    pool.result("1.39", "ExitCode")
    job = pool.submit("exit:0")
    pool.plimsoll("wait", "jobs.log")
    service = service_pid(pool.plimsoll)
    pool.plimsoll("off")
    eventually(lambda: not is_alive(service), "the service to go")

    pool.plimsoll("status")
    server.process.send_signal(signal.SIGCONT)
    for number in range(40):
        pool.plimsoll("wait", f"real/{number}/j.log")
        assert pool.events(f"1.{number}", f"real/{number}/j.log") == [0, 13, 1, 5]
    assert pool.events(job) == [0, 1, 5]
