"""Running jobs

Throughput is 5,000 runs of `/bin/true` on two slots, each stored, guarded and logged: the whole of
`plimsoll run` on a running pool, in turns with `xargs`; the median of five. The slower peers get fewer
jobs. Submit to start is from launching the submit command to the job's first reading of the clock, less
that time for the same program run directly; the median of 41.

The mixed batch is 24 jobs on four slots and 1.5 GB. Each asks for 128 MB and doubles on overrun; half need
200 or 400 MB, but only after nine tenths of their second of work. Waste is slot memory that was held
and not used, or used by a run that was thrown away, times the time for which it was.
"""
import os
import re
import shutil
import statistics
import subprocess
import time
from datetime import datetime
from typing import Callable, Iterator

from harness import CondorPool, PLIMSOLL, Sandbox, eventually
from measure import Row, duration, median_time, speedup

JOBS = 5000
CLOCK = """#include <stdio.h>
#include <time.h>
int main(void) { struct timespec t; clock_gettime(CLOCK_REALTIME, &t); printf("%ld.%09ld\\n", t.tv_sec, t.tv_nsec); }
"""


def trivial(count: int) -> str:
    return f"executable = /bin/true\nlog = jobs.log\nshould_transfer_files = NO\nqueue {count}\n"


def shell_rate(command: str, count: int) -> float:
    return count / median_time(lambda: subprocess.run(["sh", "-c", command], check=True, stdout=subprocess.DEVNULL), 1)


def rate_row(measure: str, ours: float, peer_name: str, peer: float, target: float) -> Row:
    return Row(measure, f"{ours:,.0f}", f"{peer_name} {peer:,.0f}", f"{ours / peer:.3g}x", f"{target:g}x",
               ours / peer >= target)


def throughput(box: Sandbox, condor: CondorPool) -> Iterator[Row]:
    file = box.write("trivial.sub", trivial(JOBS))
    box("status")
    packed_file = box.write("packed.sub", "request_memory = 1GB\n" + trivial(JOBS))
    turns = [(JOBS / median_time(lambda: box("run", file), 1),
              JOBS / median_time(lambda: box("run", "--pack", packed_file), 1),
              shell_rate(f"seq {JOBS} | xargs -P2 -n1 /bin/true", JOBS)) for _ in range(5)]
    ours, packed, floor = (statistics.median(column) for column in zip(*turns))
    measure = "Trivial jobs a second"
    yield rate_row(measure, ours, "`xargs -P2`", floor, 1)
    yield rate_row("The same, with a request and `--pack`", packed, "`xargs -P2`", floor, 1)
    if shutil.which("tsp"):
        spool = f"export TS_SOCKET={box.base}/tsp TS_SLOTS=2; for i in $(seq 500); do tsp -n /bin/true; done"
        yield rate_row(measure, ours, "task-spooler", shell_rate(f"{spool}; tsp -w; tsp -K", 500), 2)
    if shutil.which("parallel"):
        yield rate_row(measure, ours, "GNU parallel", shell_rate("seq 500 | parallel -j2 /bin/true", 500), 2)
    (condor.work / "trivial.sub").write_text(trivial(100))
    seconds = median_time(lambda: condor("sh", "-c", "condor_submit trivial.sub && condor_wait jobs.log"), 1)
    yield rate_row(measure, ours, "HTCondor", 100 / seconds, 2)


def time_to_start(launch: Callable[[], object], stamp: "os.PathLike[str]", runs: int) -> float:
    def read_stamp() -> str:
        with open(stamp) as file:
            return file.read()

    times = []
    for _ in range(runs):
        open(stamp, "w").close()
        time.sleep(0.03)
        began = time.time()
        launch()
        times.append(float(eventually(read_stamp)) - began)
    return statistics.median(times)


def latency(box: Sandbox, condor: CondorPool) -> Iterator[Row]:
    clock, stamp = box.work / "clock", box.work / "stamp"
    subprocess.run(["cc", "-O2", "-x", "c", "-o", clock, "-"], input=CLOCK, text=True, check=True)
    file = box.write("one.sub", f"executable = {clock}\noutput = {stamp}\nshould_transfer_files = NO\nqueue\n")
    stamp.touch()
    stamp.chmod(0o666)

    def spawn(*words: object) -> None:
        actions = [(os.POSIX_SPAWN_OPEN, 1, stamp if words[0] == clock else os.devnull, os.O_WRONLY, 0)]
        os.waitpid(os.posix_spawn(str(words[0]), list(map(str, words)), box.env, file_actions=actions), 0)

    direct = time_to_start(lambda: spawn(clock), stamp, 41)
    ours = time_to_start(lambda: spawn(PLIMSOLL, "submit", file), stamp, 41) - direct
    entry = median_time(lambda: condor("true"))
    peer = time_to_start(lambda: condor("condor_submit", file), stamp, 3) - entry
    row = speedup("Submit to start", ours, "HTCondor", peer)
    row.target, row.met = duration(0.005), ours <= 0.005
    yield row


def wasted_mib_seconds(in_place: bool) -> float:
    with Sandbox() as box:
        box.add_hog()
        box.config.write_text(f"NUM_CPUS = 4\nMEMORY = 1536\nGROW_IN_PLACE = {in_place}\n")
        box("run", box.write("late.sub", "executable = hog\narguments = --park 100,0.9 --hold sleep $(mb) 0.1\n"
                                         "request_memory = 128\nretry_request_memory = RequestMemory * 2\n"
                                         "log = late.log\nlog_xml = true\n"
                                         f"queue mb in ({' '.join(['110 200 110 400'] * 6)})\n"))
        held = slot_mib_seconds(box.read("late.log"))
        used = 0.0
        for timeline in box("history", "-af", "MemoryTimeline").stdout.split():
            step_ms, _, peaks = timeline.partition(":")
            used += int(step_ms) / 1000 * sum(map(int, peaks.split(",")))
        return held - used


def slot_mib_seconds(log: str) -> float:
    """Adds up each job's request over the time that it ran."""
    total, since, size = 0.0, dict[str, float](), dict[str, int]()
    for event in log.split("</c>\n<c>"):
        fields = dict(re.findall(r'<a n="(\w+)"><\w>([^<]*)<', event))
        job, kind = fields["Proc"], fields["MyType"]
        now = datetime.fromisoformat(fields["EventTime"]).timestamp()
        if job in since:
            total += (now - since[job]) * size.get(job, 128)
            since[job] = now
        if kind == "ExecuteEvent":
            since[job] = now
        elif kind in ("JobEvictedEvent", "JobTerminatedEvent"):
            del since[job]
        elif fields.get("Attribute") == "RequestMemory":
            size[job] = int(fields["Value"])
    return total


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        box.config.write_text("NUM_CPUS = 2\n")
        with CondorPool(box.config) as condor:
            yield from throughput(box, condor)
            yield from latency(box, condor)
    ours, restarting = wasted_mib_seconds(True), wasted_mib_seconds(False)
    yield Row("Memory wasted by the mixed batch, GB-seconds", f"{ours / 1024:.2f}",
              f"`GROW_IN_PLACE = false` {restarting / 1024:.2f}", f"{ours / restarting:.2f}", "at most 0.5",
              ours <= restarting / 2)
