"""Growing in place

A hog in a pool asks for 128 MB and doubles on overrun. With room, it touches 900 MB, and so grows three times; its own
time for that is compared with the same hog's when it asks for 1 GB from the start, in turns, the median of 15 each.

With no room, it is paused as it crosses 128 MB. Latency is from the crossing to its last sign of life, over 34 runs
each of the plain, threaded and forked hogs. The hog leaves its own few hundred kB out of the count.
"""
import json
import statistics
import subprocess
import time
from typing import Any, Iterator

from guarding import meters
from harness import Sandbox, eventually
from measure import Row, duration

LIMIT = 128


def submit(box: Sandbox, arguments: str, request_mib: int) -> str:
    (box.work / "record").unlink(missing_ok=True)
    text = (f"executable = hog\narguments = --record record {arguments}\nrequest_memory = {request_mib}\n"
            "retry_request_memory = RequestMemory * 2\nlog = log\nqueue\n")
    return str(box("submit", "-terse", "-", input=text).stdout.split()[0])


def record(box: Sandbox) -> Any:
    return json.loads(subprocess.check_output([box.work / "hog", "--show", box.work / "record"]))


def seconds_to_fill(box: Sandbox, request_mib: int) -> float:
    job = submit(box, "900 0", request_mib)
    box("wait", "log", job)
    assert box("history", job, "-af", "PlimsollMemoryWait").stdout.split() == ["undefined"], "it was held"
    seen = record(box)
    return float(seen["finished_ns"] - seen["start_ns"]) / 1e9


def cost_row(meter: str) -> Row:
    with Sandbox() as box:
        box.config.write_text(f"PLIMSOLL_METER = {meter}\n")
        box.add_hog()
        pairs = [(seconds_to_fill(box, LIMIT), seconds_to_fill(box, 1024)) for _ in range(15)]
    growing_s = statistics.median(growing for growing, _ in pairs)
    fixed_s = statistics.median(fixed for _, fixed in pairs)
    return Row(f"{meter}: touching 900 MB, with three growths", duration(growing_s), f"with none {duration(fixed_s)}",
               f"{growing_s / fixed_s:.3f}", "at most 1.02", growing_s / fixed_s <= 1.02)


def ms_to_held(box: Sandbox, variant: str) -> float:
    job = submit(box, f"--variant {variant} --limit {LIMIT} 250 60", LIMIT)
    time.sleep(0.15)
    eventually(lambda: f"{job} Suspended" in box("status", "-af", "JobId", "Activity").stdout)
    seen = record(box)
    box("rm", job)
    box("wait", "log", job)
    return max(0.0, float(seen["alive_ns"] - seen["crossed_ns"]) / 1e6) if seen["crossed_ns"] else 0


def hold_row(meter: str) -> Row:
    with Sandbox() as box:
        box.config.write_text(f"PLIMSOLL_METER = {meter}\nMEMORY = {2 * LIMIT}\nNUM_CPUS = 2\n")
        box.add_hog()
        box("submit", "-", input=f"executable = /bin/sleep\narguments = 600\nrequest_memory = {LIMIT}\nqueue\n")
        times = sorted(ms_to_held(box, variant) for variant in ("single", "threads", "tree") * 34)
    return Row(f"{meter}: from crossing to paused, p99", f"{times[-2]:.3g} ms", target="1 ms", met=times[-2] <= 1)


def rows() -> Iterator[Row]:
    for meter in meters():
        yield cost_row(meter)
        yield hold_row(meter)
