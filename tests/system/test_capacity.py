"""The service when descriptors, memory or the disk are short."""
import os
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import eventually
from jobs import HELD, RUNNING, await_states, submit


def test_slots_are_not_bounded_by_the_soft_limit_of_descriptors(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 40\nMEMORY = 40000\n")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    plimsoll("status", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard)))
    await_states(plimsoll, submit(plimsoll, count=40), *[RUNNING] * 40)


def test_past_the_hard_limit_of_descriptors_jobs_wait_their_turn(pool):
    pool.configure(NUM_CPUS=60, MEMORY=60000)
    pool.plimsoll("status", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)))
    assert "60 succeeded" in pool.run("", executable="/bin/true", queue=60).stdout


@pytest.mark.unsanitized
def test_the_service_does_not_grow_with_the_clusters_of_a_submit(plimsoll):
    clusters = "".join(f"executable = /bin/{name}\nqueue\n" for name in ["true", "false"] * 5000)
    plimsoll("submit", plimsoll.write("many.sub", "hold = true\n" + clusters))
    plimsoll("rm", "-constraint", "Absent =!= undefined", status=1)
    assert "10000 held" in plimsoll("q", "-totals").stdout
    status = Path("/proc", (plimsoll.home / "pool.pid").read_text().strip(), "status").read_text()
    assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) < 64 << 10


@pytest.fixture(params=["tmpfs", "ext4"])
def small_home(plimsoll, request):
    disk, image = plimsoll.base / "small", plimsoll.base / "image"
    disk.mkdir()
    if request.param == "tmpfs":
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", disk], check=True)
    elif os.path.exists("/dev/loop-control"):
        subprocess.run(["mkfs.ext4", "-q", "-b", "1024", image, "16M"], check=True)
        subprocess.run(["mount", "-o", "loop", image, disk], check=True)
    else:
        pytest.skip("this machine has no loop devices")
    plimsoll.env["PLIMSOLL_HOME"] = str(disk / "home")
    yield disk
    plimsoll("off", "-fast", status=None)
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    subprocess.run("for bytes in 1M 1k 1k; do dd if=/dev/zero bs=$bytes >> big; sync -f .; done", shell=True, cwd=disk,
                   stderr=subprocess.DEVNULL)


@pytest.mark.full
def test_on_a_disk_that_is_kept_full_jobs_can_be_removed_and_the_pool_turned_off(plimsoll, small_home):
    plimsoll.config.write_text("NUM_CPUS = 2\n")
    held = submit(plimsoll, "hold = true", count=1000)
    plimsoll.write("fill", f"""#!/bin/sh
        echo $$ > pid$1
        until [ -e gate ]; do sleep 0.01; done
        while :; do cat /dev/zero >> {small_home}/big; done""")
    fillers = submit(plimsoll, "executable = fill", "arguments = $(Process)", count=2)
    await_states(plimsoll, fillers, RUNNING, RUNNING)
    plimsoll.write("gate", "")
    eventually(lambda: shutil.disk_usage(small_home).free == 0, "the disk to fill")
    processes = [Path("/proc", eventually(lambda: (plimsoll.work / name).exists() and plimsoll.read(name).strip()))
                 for name in ("pid0", "pid1")]

    for proc in range(100):
        plimsoll("rm", f"{held}.{proc}")
    plimsoll("rm", f"{fillers}.0")
    eventually(lambda: not processes[0].exists(), "the removed job to end")
    plimsoll("off", "-fast")
    assert not processes[1].exists()

    # What the service gave back as it went is taken too, before the next one starts.
    fill(small_home)
    assert plimsoll("q", held, "-af", "JobStatus").stdout.split() == [str(HELD)] * 900
    fill(small_home)
    assert "No space" in plimsoll("submit", "job.sub", status=1).stderr
    plimsoll("rm", "-all")
    eventually(lambda: plimsoll("q", "-af", "ProcId").stdout == "", "the queue to empty")
    assert len(plimsoll("history", "-af", "ProcId").stdout.split()) == 1002
