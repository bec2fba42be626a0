"""Nothing is lost or done twice when the service is killed, raced for, or out of disk."""
import collections
import os
import random
import re
import signal
import subprocess
import threading
import time

import pytest

from harness import PLIMSOLL, eventually
from processes import is_alive, kill_service, service_pid


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_running_jobs_outlive_the_service_and_stay_guarded(pool, how):
    calm = pool.submit("mark:calm wait:gate mark:finished")
    greedy = pool.submit("mark:greedy wait:gate take:200 mark:escaped")
    pool.marked("calm")
    pool.marked("greedy")
    kill_service(pool.plimsoll, how)
    pool.open("gate")
    pool.marked("finished")

    assert pool.result(calm, "NumJobStarts", "ExitCode") == "1 0"
    pool.reaches(greedy, "HoldReasonCode =?= 34")
    assert not pool.marks("escaped")
    assert (pool.events(calm), pool.events(greedy)) == ([0, 1, 5], [0, 1, 21, 4, 12])


def test_a_new_service_knows_what_the_running_jobs_hold(pool):
    pool.configure(MEMORY=512, MACHINE_RESOURCE_GPUs=2)
    first = pool.submit("mark:first wait:gate take:300", request_memory=256, retry_request_memory=384, request_gpus=1)
    pool.marked("first")
    kill_service(pool.plimsoll)
    assert pool.result(pool.submit("exit:0", request_gpus=1), "AssignedGPUs") == "CUDA1"
    waiting = pool.submit("exit:0", request_memory=384)
    assert pool.values(waiting, "RemoteHost") == ["undefined"]
    pool.open("gate")
    assert pool.result(first, "NumJobStarts", "RequestMemory") == "1 384"


def test_run_carries_on_through_a_crash(pool):
    with pool.plimsoll.start("run", pool.plimsoll.write("job.sub", pool.describe("mark:a wait:gate", queue=6))) as run:
        pool.marked("a", 4)
        kill_service(pool.plimsoll)
        pool.open("gate")
        assert "6 succeeded" in run.communicate()[0]
    assert len(pool.marks("a")) == 6


def test_a_job_does_not_start_a_service_that_would_end_with_it(pool):
    pool.plimsoll.write("ask", f"#!/bin/sh\n./staged mark:a wait:gate\n{PLIMSOLL} status\n./staged mark:asked\n")
    job = pool.submit("", executable="ask", getenv="true", error="err")
    pool.marked("a")
    kill_service(pool.plimsoll)
    pool.open("gate")
    pool.marked("asked")
    assert pool.result(job, "NumJobStarts") == "1" and "not running" in pool.plimsoll.read("err")


def test_twenty_clients_race_to_start_one_service(pool):
    file = pool.plimsoll.write("job.sub", pool.describe("", executable="/bin/true", queue=3))
    clients = [pool.plimsoll.start("submit", "-terse", file) for _ in range(20)]
    answers = [client.communicate() for client in clients]
    assert sorted(answers) == sorted((f"{cluster}.0 - {cluster}.2\n", "") for cluster in range(1, 21))
    pool.plimsoll("wait", "jobs.log")
    assert len(pool.values("-all", "ProcId", command="history")) == 60


def kill_service_at_random(pool, times, seed):
    chance, last = random.Random(seed), None

    def next_service():
        pool.plimsoll("status")
        return service_pid(pool.plimsoll) != last and service_pid(pool.plimsoll)

    for _ in range(times):
        last = eventually(next_service)
        time.sleep(chance.choice([0, 0.002, 0.01, 0.04]) * chance.random())
        os.kill(last, signal.SIGKILL)


def test_no_job_is_lost_or_run_twice_however_the_service_is_killed(pool):
    pool.plimsoll.write("note", '#!/bin/sh\necho "$1" >> ran\n')
    killer = threading.Thread(target=kill_service_at_random, args=(pool, 300, 1))
    chance, expected, edited = random.Random(2), {}, {}
    killer.start()
    while killer.is_alive():
        count, held = chance.randint(1, 8), chance.random() < 0.4
        cluster = pool.submit("$(Cluster).$(Process)", executable="note", hold=held, queue=count,
                              request_memory=chance.choice([128, "auto"])).split(".")[0]
        if held:
            edited[cluster] = str(chance.randrange(1000))
            assert f"for {count} matching" in pool.plimsoll("qedit", cluster, "Edition", edited[cluster]).stdout
            pool.plimsoll("release", cluster)
        expected.update({f"{cluster}.{proc}": [0, 13, 1, 5] if held else [0, 1, 5] for proc in range(count)})
    eventually(lambda: not pool.values("-all", "ProcId"), "the queue to empty")
    pool.plimsoll("off")

    assert collections.Counter(pool.marks("ran")) == dict.fromkeys(expected, 1)
    logged = collections.defaultdict(list)
    for number, cluster, proc in re.findall(r"^(?!006)(\d+) \((\d+)\.(\d+)\.", pool.plimsoll.read("jobs.log"), re.M):
        logged[f"{int(cluster)}.{int(proc)}"].append(int(number))
    assert logged == expected
    history = pool.values("-all", "ClusterId", "ProcId", "NumJobStarts", "Edition", command="history")
    assert sorted(history) == sorted(f"{job.replace('.', ' ')} 1 {edited.get(job.split('.')[0], 'undefined')}"
                                     for job in expected)


def test_an_idle_service_exits_and_the_next_command_starts_another(pool):
    pool.configure(PLIMSOLL_IDLE_EXIT=0)
    job = pool.submit("exit:0", hold="true")
    eventually(lambda: not (pool.plimsoll.home / "pool.pid").exists(), "the service to exit")
    pool.plimsoll("release", job)
    assert pool.result(job, "ExitCode") == "0"


def test_a_service_whose_folder_is_deleted_ends_its_jobs_and_goes(pool):
    pool.submit("mark:a wait:never")
    pool.marked("a")
    service = service_pid(pool.plimsoll)
    subprocess.run(["rm", "-rf", pool.plimsoll.home], check=False)
    eventually(lambda: not is_alive(service), "the service to exit")


@pytest.mark.full
def test_a_full_disk_gives_an_error_and_loses_nothing(pool, small_disk):
    pool.plimsoll.env["PLIMSOLL_HOME"] = str(small_disk.path / "home")
    running = pool.submit("mark:running wait:gate mark:finished")
    held = pool.submit("exit:0", hold="true")
    pool.reaches(running, "JobStatus == 2")
    small_disk.fill()
    bulky = pool.describe("$(Process)" + "x" * 1000, queue=3000)
    assert re.search("full|No space", pool.plimsoll("submit", "-", input=bulky, status=1).stderr)
    pool.open("gate")
    pool.marked("finished")

    small_disk.ballast.unlink()
    pool.plimsoll("release", held)
    assert [pool.result(job, "NumJobStarts", "ExitCode") for job in (running, held)] == ["1 0", "1 0"]
    assert pool.values("-all", "ClusterId") == []
    pool.plimsoll("wait", "jobs.log")
    assert (pool.events(running), pool.events(held)) == ([0, 1, 5], [0, 13, 1, 5])


@pytest.mark.full
def test_events_wait_for_room_in_their_log(pool, small_disk):
    log = small_disk.path / "jobs.log"
    pool.submit("", executable="/bin/true", log=log, hold="true", queue=40)
    small_disk.fill()
    pool.plimsoll("release", "1")
    pool.result("1.39", "ExitCode")
    small_disk.ballast.unlink()
    pool.plimsoll("wait", log)
    assert all(pool.events(f"1.{proc}", log) == [0, 13, 1, 5] for proc in range(40))


@pytest.mark.full
@pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="this kernel has no FUSE")
def test_a_pool_on_a_network_filesystem_works_from_its_host(pool):
    """A FUSE mount stands in for NFS, and is treated as it is."""
    export, mount = pool.plimsoll.base / "export", pool.plimsoll.home
    export.mkdir()
    mount.mkdir()
    subprocess.run(["bindfs", export, mount], check=True)
    try:
        file = pool.plimsoll.write("job.sub", pool.describe("mark:a wait:gate", queue=20))
        with pool.plimsoll.start("run", file) as run:
            pool.marked("a", 4)
            kill_service(pool.plimsoll)
            pool.reaches("1.0", "JobStatus == 2")
            pool.open("gate")
            assert "20 succeeded" in run.communicate()[0]
        assert len(pool.marks("a")) == 20
        assert (export / "pool.host").exists() and not (export / "pool.db-wal").exists()
    finally:
        pool.plimsoll("off", "-fast", status=None)
        subprocess.run(["umount", "--lazy", mount], check=True)
