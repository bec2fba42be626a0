"""Jobs through Slurm

A real cluster of two nodes with 2 CPUs each runs on loopback (needs root). The rate of 500 runs of /bin/true under
`plimsoll run`, from a cold start to its exit, is set against that of a plain `sbatch --array` of /bin/true, from
submission until the queue is empty. The plain array has 60 tasks, since 500 would take minutes.
What favours us: we run job after job in one allocation, where the plain array is scheduled task by task.

Calls to Slurm are counted by a script in front of each command, over the first 12 s of a queue of jobs that never
end, with the default settings.

The worker has 2 CPUs and is running already; `plimsoll run` takes turns with `xargs`, and the median of three counts.
Packing is `tests/peers/pack` on `late`, scaled to 1 GB and 120 s, in one worker that is told of 64 CPUs; the time
includes the wait for that worker.
"""
import json
import statistics
import subprocess
import time
from typing import Iterator

from harness import PEERS, PLIMSOLL, Sandbox, eventually
from measure import Row, command_time, median_time
from slurm_cluster import SlurmCluster, calls

JOBS, PLAIN_TASKS, WATCH_S = 500, 60, 12
WORKER_JOBS = 10_000


def worker_config(cpus: int) -> list[str]:
    return [f"PLIMSOLL_SLURM_WORKER_CPUS = {cpus}", "PLIMSOLL_SLURM_WORKER_MEMORY = 1024",
            "PLIMSOLL_SLURM_MAX_WORKERS = 1"]


def worker_rates(slurm: SlurmCluster) -> Row:
    with Sandbox() as plimsoll:
        slurm.attach(plimsoll, "\n".join(worker_config(2)))
        for name, count in [("one.sub", 1), ("all.sub", WORKER_JOBS)]:
            plimsoll.write(name, f"executable = /bin/true\nrequest_memory = 128\nlog = log\nqueue {count}\n")
        plimsoll("run", "one.sub")
        xargs = ["sh", "-c", f"seq {WORKER_JOBS} | xargs -P2 -n1 /bin/true"]
        pairs = [(median_time(lambda: plimsoll("run", "all.sub"), 1), command_time(xargs, 1, env=plimsoll.env))
                 for _ in range(3)]
    ours, floor = (WORKER_JOBS / statistics.median(column) for column in zip(*pairs))
    return Row(f"{WORKER_JOBS:,} trivial jobs through a worker", f"{ours:.0f} jobs/s",
               f"`xargs -P2` {floor:.0f} jobs/s", f"{ours / floor:.2f}x", "0.7x", ours >= 0.7 * floor)


def packing(slurm: SlurmCluster, seconds: int = 120) -> Row:
    with Sandbox() as box:
        trace = box.write("late.csv", subprocess.check_output([PEERS / "make-timelines", "late", "--seed", "1"]))
        lines = ["PLIMSOLL_ENGINE = slurm", "PLIMSOLL_PACK = true", "PLIMSOLL_SLURM_ARGS = --cpus-per-task=2",
                 *worker_config(64)]
        result = json.loads(subprocess.check_output(
            [PEERS / "pack", PLIMSOLL, trace, f"--seconds={seconds}", *(f"--config={line}" for line in lines)],
            env=slurm.env))
    return Row("`late`, packed, through a worker", f"{result['seconds']:.1f} s, {result['restarts']} restarts",
               f"by request {seconds} s", f"{result['speed_up']:.2f}x", "2x",
               result["speed_up"] >= 2 and not result["unfinished"])


def our_rate(slurm: SlurmCluster) -> float:
    with Sandbox() as plimsoll:
        slurm.attach(plimsoll)
        plimsoll.write("true.sub", f"executable = /bin/true\nrequest_memory = 128\nlog = log\nqueue {JOBS}\n")
        return JOBS / median_time(lambda: plimsoll("run", "true.sub"), runs=1)


def plain_rate(slurm: SlurmCluster) -> float:
    def run_array() -> None:
        slurm("sbatch", f"--array=1-{PLAIN_TASKS}", "--mem=128", "--output=/dev/null", "--wrap=exec /bin/true")
        eventually(lambda: not slurm("squeue", "--noheader"))
    return PLAIN_TASKS / median_time(run_array, runs=1)


def count_calls(slurm: SlurmCluster, jobs: int) -> int:
    with Sandbox() as plimsoll:
        slurm.attach(plimsoll)
        plimsoll.write("wait.sub", f"executable = /bin/sleep\narguments = 600\nrequest_memory = 128\nqueue {jobs}\n")
        plimsoll("submit", "wait.sub")
        time.sleep(WATCH_S)
        count = len(calls(plimsoll))
        plimsoll("off", "-fast")
        slurm.empty()
        return count


def rows() -> Iterator[Row]:
    with SlurmCluster() as slurm:
        ours = our_rate(slurm)
        slurm.empty()
        plain = plain_rate(slurm)
        yield Row(f"{JOBS} trivial jobs on 4 CPUs", f"{ours:.0f} jobs/s", f"sbatch --array {plain:.1f} jobs/s",
                  f"{ours / plain:.0f}x", "10x", ours >= 10 * plain)
        yield worker_rates(slurm)
        slurm.empty()
        yield packing(slurm)
        slurm.empty()
        few, many = count_calls(slurm, 1000), count_calls(slurm, 100_000)
        yield Row(f"Calls to Slurm in {WATCH_S} s, 100,000 jobs queued", str(many), f"with 1,000 queued: {few}",
                  f"{many / few:.2g}x", "no growth", many <= few + 1)
