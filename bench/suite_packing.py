"""Packing

Speed is against ideal packing by request, from a cold pool of 1 GB and 64 CPUs, on the workloads of
`tests/peers/make-timelines`. A replay with real processes takes up to two minutes, so only one is here:
[the page on packing](packing.md) has more. The simulated figures are means of five seeds.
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
FLOORS = {"late": (2.2, 2.2), "mixed": (2.6, 3.3), "honest": (1.0, 1.0), "erratic": (4.3, 5.0)}


def output(*words: object, text: str = "") -> str:
    return subprocess.run(list(map(str, words)), input=text, check=True, capture_output=True, text=True).stdout


def timelines(workload: str, seed: int) -> str:
    return output(PEERS / "make-timelines", workload, "--seed", seed)


def speed_row(measure: str, results: list[Any], floor: float) -> Row:
    speed = statistics.mean(result["speed_up"] for result in results)
    restarts = max(result["restarts"] for result in results)
    bound = statistics.mean(result["bound"] for result in results)
    return Row(measure, f"{speed:.2f}x, {restarts} restarts at most", f"the bound {bound:.1f}x", f"{speed / bound:.2f}",
               f"{floor:g}x", speed >= floor)


def simulated() -> Iterator[Row]:
    for workload, floors in FLOORS.items():
        texts = [timelines(workload, seed) for seed in range(1, 6)]
        for name, flag, floor in ("packed", "--", floors[0]), ("`auto`", "--auto", floors[1]):
            results = [json.loads(output(TOOLS / "simulate-packing", flag, text=text)) for text in texts]
            yield speed_row(f"`{workload}`, {name}, simulated", results, floor)


def replayed() -> Row:
    with Sandbox() as box:
        box.write("jobs.csv", timelines("erratic", 1))
        result = output(PEERS / "pack", PLIMSOLL, box.work / "jobs.csv", "--config", "PLIMSOLL_PACK = true")
    return speed_row("`erratic`, packed, real processes", [json.loads(result)], FLOORS["erratic"][0])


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
    yield replayed()
    yield from simulated()
    yield from costs()
