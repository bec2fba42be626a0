"""On a real HTCondor pool

HTCondor 23.9 on loopback, without cgroups, tuned to read and judge each job's memory every second. Each batch has a
pool of its own, and they run side by side. The first has 40 jobs of 400 MB that ask for 128 MB, on four slots. The
second has 20 jobs of 100 MB that ask for 1,000 MB, on a machine of 1,100 MB. The schedd's cost is its CPU time, with
that of its forks, for a pass that changes none of 10,000 idle jobs.
"""
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from harness import PLIMSOLL, CondorPool, Sandbox, build_hog, eventually
from measure import Row, duration, speedup

SITE = """
NUM_CPUS = {cpus}
MEMORY = {memory_mb}
use POLICY : HOLD_IF_MEMORY_EXCEEDED
POLLING_INTERVAL = 1
STARTER_INITIAL_UPDATE_INTERVAL = 1
STARTER_UPDATE_INTERVAL = 1
PID_SNAPSHOT_INTERVAL = 1
"""
JOBS = "executable = hog\narguments = {mb} {seconds}\nrequest_memory = {request}\nlog = log\n{more}\nqueue {count}\n"
SMALL_COUNT, MOST_STARTS = 40, 1.3


@contextmanager
def pool(cpus: int, memory_mb: int, more: str = "", **jobs: object) -> Iterator[CondorPool]:
    with Sandbox() as box, CondorPool(box.write("site", SITE.format(cpus=cpus, memory_mb=memory_mb))) as condor:
        shutil.copy(build_hog(), condor.work)
        shutil.copy(PLIMSOLL.with_name("plimsoll-static"), condor.work / "plimsoll")
        (condor.work / "jobs.sub").write_text(JOBS.format(more=more, **jobs))
        yield condor


def events(condor: CondorPool, kind: str) -> int:
    return len(re.findall(f"^{kind} ", (condor.work / "log").read_text(), re.M))


def too_small(route: str) -> tuple[int, int]:
    """How many finish, and how many starts that takes."""
    more = "retry_request_memory = 256, 512, 1024" if route == "run" else ""
    with pool(4, 4096, more, mb=400, seconds=3, request=128, count=SMALL_COUNT) as condor:
        if route == "run":
            condor("./plimsoll", "run", "--htcondor", "jobs.sub")
        else:
            condor("condor_submit", "jobs.sub")
        if route == "tend":
            condor("./plimsoll", "tend", 1)
        eventually(lambda: not condor("condor_q", "-constraint", "JobStatus < 3", "-af", "ProcId").stdout)
        return events(condor, "005"), events(condor, "001")


def too_large(shrinks: bool) -> float:
    with pool(8, 1100, mb=100, seconds=2.5, request=1000, count=20) as condor:
        began = time.monotonic()
        condor("condor_submit", "jobs.sub")
        condor(*(("./plimsoll", "tend", "--shrink", 1) if shrinks else ("condor_wait", "log")))
        return time.monotonic() - began


def schedd_seconds(condor: CondorPool, *command: str, runs: int = 3) -> float:
    pid = re.findall(r"PID = (\d+)", (condor.base / "log" / "SchedLog").read_text())[0]

    def used_s() -> float:
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11:15])) / 100

    before = used_s()
    for _ in range(runs):
        condor(*command)
    condor("condor_q", "0.0")
    return (used_s() - before) / runs


def cost_row() -> Row:
    with pool(1, 128, "requirements = false", mb=1, seconds="$(Process)", request=128, count=10000) as condor:
        condor("condor_submit", "jobs.sub")
        schedd_seconds(condor, "condor_q", "-af", "ProcId")
        peer = schedd_seconds(condor, "condor_q", "-af", "ClusterId", "ProcId", "JobStatus", "RequestMemory")
        ours = schedd_seconds(condor, "./plimsoll", "tend", "--once")
    return Row("The schedd's time for a pass of `tend`", duration(ours), f"condor_q -af {duration(peer)}",
               f"{ours / peer:.2g} queries", "2 queries", ours <= 2 * peer)


def rows() -> Iterator[Row]:
    build_hog()
    with ThreadPoolExecutor(5) as threads:
        small, large = threads.map(too_small, ("plain", "run", "tend")), threads.map(too_large, (True, False))
        (plain_done, _), *routes = small
        shrunk_s, plain_s = large
    for name, (done, starts) in zip(("`run --htcondor`", "`tend`"), routes):
        yield Row(f"Jobs that ask for too little, with {name}",
                  f"{done} finish, {starts / SMALL_COUNT:.2f} starts each",
                  f"HTCondor: {plain_done} finish", "", f"all, under {MOST_STARTS} starts",
                  done == SMALL_COUNT and starts < MOST_STARTS * SMALL_COUNT)
    yield speedup("Jobs that ask for ten times their need, with `tend --shrink`", shrunk_s, "HTCondor", plain_s)
    yield cost_row()
