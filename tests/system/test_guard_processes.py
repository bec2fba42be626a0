"""The local engine's guards: reused, outliving the service, and leaving nothing behind when killed."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import eventually
from jobs import events
from processes import is_alive, kill, kill_service, service_pid, start_service
from runs import GATED, finished, held, queued, starts, submit

WITH_ORPHAN = GATED.replace("\n", '\n(setsid env -i sleep 600 & echo $! >> "$HERE/orphans")\n', 1)


def test_one_guard_runs_job_after_job(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 1\n")
    plimsoll.write("go", "")
    submit(plimsoll, GATED, count=20)
    finished(plimsoll, "ExitCode", count=20)
    assert len({guard for _, _, guard in starts(plimsoll)}) == 1


def test_a_new_service_takes_over_a_running_job(plimsoll):
    submit(plimsoll, GATED)
    starts(plimsoll, at_least=1)
    kill_service(plimsoll)
    start_service(plimsoll)
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode", "NumJobStarts") == ["0 1"]
    assert len(starts(plimsoll)) == 1 and events(plimsoll) == [0, 1, 5]


@pytest.mark.parametrize("tail", [b"", b"\x40\0\0\0torn", b"\0" * 4096])
def test_a_result_waits_in_the_journal(plimsoll, tail):
    submit(plimsoll, GATED + "exit 7\n")
    [(_, _, guard)] = starts(plimsoll, at_least=1)
    kill_service(plimsoll)
    plimsoll.write("go", "")
    eventually(lambda: not is_alive(guard), "the idle guard to exit")
    for journal in plimsoll.home.glob("guards/*/journal"):
        journal.write_bytes(journal.read_bytes() + tail)
    start_service(plimsoll)
    assert finished(plimsoll, "ExitCode") == ["7"]
    assert len(starts(plimsoll)) == 1 and events(plimsoll) == [0, 1, 5]


def test_an_order_that_is_unread_when_the_service_dies_runs_once(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 1\n")
    plimsoll.write("go", "")
    submit(plimsoll, GATED)
    finished(plimsoll, "ExitCode")
    [(_, _, guard)] = starts(plimsoll)
    os.kill(guard, signal.SIGSTOP)
    submit(plimsoll, GATED)
    kill_service(plimsoll)
    with plimsoll.start("reconfig"):
        os.kill(guard, signal.SIGCONT)
    assert finished(plimsoll, "ExitCode", count=2) == ["0", "0"]
    assert len(starts(plimsoll)) == 2


def test_the_limit_holds_with_no_service(plimsoll):
    plimsoll.add_hog()
    submit(plimsoll, GATED + "exec ./hog 200 600\n")
    [(_, job, _)] = starts(plimsoll, at_least=1)
    kill_service(plimsoll)
    plimsoll.write("go", "")
    eventually(lambda: not is_alive(job), "the job to be stopped")
    start_service(plimsoll)
    assert held(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == "34 102"


def test_a_request_for_memory_is_put_to_the_next_service(plimsoll):
    plimsoll.add_hog()
    submit(plimsoll, GATED + "exec ./hog 200 0\n", "retry_request_memory = 256")
    [(_, job, _)] = starts(plimsoll, at_least=1)
    kill_service(plimsoll)
    plimsoll.write("go", "")
    eventually(lambda: ") t " in Path(f"/proc/{job}/stat").read_text(), "the job to be paused")
    start_service(plimsoll)
    assert finished(plimsoll, "ExitCode", "RequestMemory") == ["0 256"]


@pytest.mark.full
def test_a_result_survives_a_full_disk_and_a_dead_service(plimsoll):
    plimsoll.home.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "tmpfs", plimsoll.home], check=True)
    try:
        submit(plimsoll, GATED + "exit 7\n")
        [(_, _, guard)] = starts(plimsoll, at_least=1)
        kill_service(plimsoll)
        with pytest.raises(OSError):
            (plimsoll.home / "ballast").write_bytes(bytes(8 << 20))
        plimsoll.write("go", "")
        eventually(lambda: not is_alive(guard), "the idle guard to exit")
        (plimsoll.home / "ballast").unlink()
        start_service(plimsoll)
        assert finished(plimsoll, "ExitCode") == ["7"] and len(starts(plimsoll)) == 1
    finally:
        plimsoll("off", "-fast", status=None)
        subprocess.run(["umount", "--lazy", plimsoll.home], check=True)


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


@pytest.mark.parametrize("service_too", [False, True])
@pytest.mark.parametrize("sentinel_too", [False, True])
def test_a_killed_guard_leaves_nothing_running(plimsoll, service_too, sentinel_too):
    submit(plimsoll, WITH_ORPHAN)
    [(_, job, guard)] = starts(plimsoll, at_least=1)
    orphan = int(plimsoll.read("orphans"))
    if service_too:
        kill_service(plimsoll)
    os.kill(guard, signal.SIGSTOP)
    if sentinel_too:
        [sentinel] = set(children(guard)) - {job, orphan}
        kill(sentinel)
    kill(guard)
    if sentinel_too:
        start_service(plimsoll)
    eventually(lambda: not is_alive(job) and not is_alive(orphan), "the job to be killed")

    start_service(plimsoll)
    starts(plimsoll, at_least=2)
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode") == ["0"]
    eventually(lambda: not list(plimsoll.home.glob("execute/*")), "the scratch folders to go")


def test_readers_see_memory_without_the_service(plimsoll):
    plimsoll.add_hog()
    submit(plimsoll, GATED + "exec ./hog 60 600\n")
    eventually(lambda: queued(plimsoll, "JobStatus") == ["2"], "the job to run")
    service = service_pid(plimsoll)
    os.kill(service, signal.SIGSTOP)
    try:
        plimsoll.write("go", "")
        eventually(lambda: queued(plimsoll, "MemoryUsage >= 60") == ["true"], "the usage to show")
    finally:
        os.kill(service, signal.SIGCONT)


def test_a_pool_that_is_turned_off_leaves_no_guard_and_no_file(plimsoll):
    plimsoll.write("go", "")
    submit(plimsoll, GATED, count=4)
    finished(plimsoll, "ExitCode", count=4)
    assert all(path.stat().st_mode & 0o077 == 0 for path in plimsoll.home.glob("guards/*"))
    plimsoll("off")
    eventually(lambda: not any(is_alive(guard) for _, _, guard in starts(plimsoll)), "the guards to exit")
    assert [path for name in ("guards", "live", "execute") for path in plimsoll.home.glob(f"{name}/*")] == []
