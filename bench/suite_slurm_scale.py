"""A thousand Slurm workers

The service and its spool are real. Slurm's commands are scripts that grant every worker at once, and one process
stands in for 1,000 workers of 16 CPUs, whose jobs take 2.5 to 7.5 s and do nothing. Each queue is watched for 20 s.
To run a queue to its end: `python3 bench/suite_slurm_scale.py JOBS`, with tests/system on the PYTHONPATH.
"""
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Iterator, NamedTuple

from harness import PLIMSOLL, Sandbox, eventually
from measure import Row
from processes import service_pid

WORKERS, CPUS, JOB_MS, WATCH_S = 1000, 16, 5000, 20

COMMANDS = {
    "sinfo": "echo 'node|main*|idle|0/64/0/64|256000|0|0|(null)|'",
    "scontrol": "echo MaxJobCount = 100000",
    "scancel": "true",
    "squeue": 'cat "$here/tasks"',
    "sbatch": """for each; do case $each in --array=*) array=${each#*=};; esac; done
echo "$$|$array|RUNNING|node|None|$each" >> "$here/tasks"
seq "${array%-*}" "${array#*-}" | sed "s/.*/$$ & $each/" >> "$here/granted"
echo $$""",
}


class Load(NamedTuple):
    workers: int
    jobs_per_s: float
    cores: float
    peak_mib: int
    calls: int
    scans_per_s: float
    seconds: float


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def prepare(box: Sandbox) -> None:
    for name, script in COMMANDS.items():
        box.write(f"slurm/{name}", f'#!/bin/sh\nhere={box.work}\necho {name} >> "$here/calls"\n{script}\n')
    for name in ("tasks", "granted"):
        box.write(name, "")
    box.env["PATH"] = f"{box.work}/slurm:{box.env['PATH']}"
    box.config.write_text(f"PLIMSOLL_ENGINE = slurm\nPLIMSOLL_SLURM_WORKER_CPUS = {CPUS}\n"
                          f"PLIMSOLL_SLURM_WORKER_MEMORY = 64G\nPLIMSOLL_SLURM_MAX_WORKERS = {WORKERS}\n")


def watch(jobs: int, watch_s: float) -> Load:
    with Sandbox() as box:
        prepare(box)
        box("submit", "-terse", box.write("job.sub", f"executable = /bin/true\nrequest_memory = 128\nqueue {jobs}\n"))
        eventually(lambda: box.read("granted"))
        service = service_pid(box)
        began, began_cpu_s = time.monotonic(), cpu_s(service)
        fakes = subprocess.Popen([PLIMSOLL.parent / "bench/slurm/fake-workers", box.home, str(JOB_MS)],
                                 stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert fakes.stdin
        with open(box.work / "granted") as granted:
            while time.monotonic() - began < watch_s and "query: 0 jobs" not in box("q", "-totals").stdout:
                print(granted.read(), end="", file=fakes.stdin, flush=True)
                time.sleep(0.2)
        seconds, used_s = time.monotonic() - began, cpu_s(service) - began_cpu_s
        workers, ended, scans = map(int, fakes.communicate()[0].split())
        peak_kib = int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{service}/status").read_text())[0])
        os.kill(service, 15)
        eventually(lambda: not Path(f"/proc/{service}/exe").exists())
        (box.home / "pool.pid").unlink(missing_ok=True)
        return Load(workers, ended / seconds, used_s / seconds, peak_kib // 1024, len(box.read("calls").split()),
                    scans / seconds, seconds)


def rows() -> Iterator[Row]:
    few, many = watch(100_000, WATCH_S), watch(1_000_000, WATCH_S)
    what = f"{many.workers:,} workers, a million jobs"
    yield Row(f"{what}: the service's memory", f"{many.peak_mib} MiB", f"100,000 jobs: {few.peak_mib} MiB",
              target="128 MiB", met=many.peak_mib <= 128)
    yield Row(f"{what}: its CPU", f"{many.cores:.2f} cores at {many.jobs_per_s:.0f} jobs/s",
              target="1 core", met=many.cores < 1)
    yield Row(f"{what}: calls to Slurm in {WATCH_S} s", str(many.calls), f"100,000 jobs: {few.calls}",
              target="no growth", met=many.calls <= few.calls + 2)
    yield Row(f"{what}: scans of the spool a second", f"{many.scans_per_s:.0f}", f"100,000 jobs: {few.scans_per_s:.0f}",
              target="no growth", met=many.scans_per_s <= 1.25 * few.scans_per_s)


if __name__ == "__main__":
    print(watch(int(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else float("inf")))
