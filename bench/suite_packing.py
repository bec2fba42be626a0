"""Packing

`tests/peers/pack` replays the workloads of `tests/peers/make-timelines` with real processes, from a cold pool of 1 GB
and 64 CPUs. Speed is against ideal packing by request: the mean of seeds 1 to 3, and the worst in brackets. The bound
is the speed of a machine that is always full. [The page on packing](packing.md) has other workloads.

What favours us: the method's constants were chosen with these workloads in view, and the jobs mostly sleep, so CPU
requests never limit them. What does not: the jobs last 0.2 to 4 s, and wait for the real cores to fault in their pages.

The service's CPU time is for jobs that state no request, each with a program of its own.
"""
import json
import os
import statistics
import subprocess
from pathlib import Path
from typing import Any, Iterator

from harness import PEERS, PLIMSOLL, Sandbox
from measure import Row, duration

TOOLS = PLIMSOLL.parent / "bench" / "packing"
SEEDS = range(1, 4)

# The least speed when packed and with `auto`, and the share of `auto` jobs that may restart.
TARGETS = {"late": (2.2, 2.2, 0.01), "mixed": (2.6, 3.3, 0.01), "honest": (1.0, 1.0, 0.05),
           "erratic": (4.3, 5.0, 0.05)}


def output(*words: object) -> str:
    return subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True).stdout


def replay(workload: str, seed: int, *options: str) -> Any:
    with Sandbox() as box:
        box.write("jobs.csv", output(PEERS / "make-timelines", workload, "--seed", seed))
        return json.loads(output(PEERS / "pack", PLIMSOLL, box.work / "jobs.csv", *options))


def speed_row(measure: str, results: list[Any], floor: float, restart_share: float) -> Row:
    speeds = [result["speed_up"] for result in results]
    speed, bound = statistics.mean(speeds), statistics.mean(result["bound"] for result in results)
    restarts, fullest = (max(result[name] for result in results) for name in ("restarts", "fullest"))
    allowed = int(restart_share * results[0]["jobs"])
    return Row(measure, f"{speed:.2f}x ({min(speeds):.2f}); at most {restarts} restarts, {fullest:.1%} full",
               f"the bound {bound:.1f}x", f"{speed / bound:.2f}", f"{floor:g}x, {allowed} restarts",
               speed >= floor and restarts <= allowed and not any(result["unfinished"] for result in results))


def replayed() -> Iterator[Row]:
    for workload, (packed_floor, auto_floor, restart_share) in TARGETS.items():
        packed = [replay(workload, seed, "--config", "PLIMSOLL_PACK = true") for seed in SEEDS]
        yield speed_row(f"`{workload}`, packed", packed, packed_floor, 0)
        auto = [replay(workload, seed, "--auto") for seed in SEEDS]
        yield speed_row(f"`{workload}`, `auto`", auto, auto_floor, restart_share)


def service_seconds(programs: int) -> float:
    with Sandbox() as box:
        box.config.write_text("NUM_CPUS = 2\n")
        for number in range(programs):
            os.symlink("/bin/true", box.work / f"p{number}")
        box("run", box.write("many.sub", f"executable = /bin/env\narguments = ./p$(Process)\nqueue {programs}\n"))
        pid = (box.home / "pool.pid").read_text().split()[0]
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def costs() -> Iterator[Row]:
    few_s, many_s = service_seconds(2000), service_seconds(8000)
    yield Row("The service's CPU time for 8,000 programs", duration(many_s), f"2,000 programs {duration(few_s)}",
              f"{many_s / few_s:.1f}", "in step (under 6)", many_s < 6 * few_s)
    lines = output(TOOLS / "time-plan").splitlines()
    plan_s = max(float(line.split()[-4]) for line in lines if line.endswith("us a plan")) / 1e6
    yield Row("A plan for 1,000 running jobs", duration(plan_s), target=duration(0.001), met=plan_s < 0.001)


def rows() -> Iterator[Row]:
    yield from replayed()
    yield from costs()
