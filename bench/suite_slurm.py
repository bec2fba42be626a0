"""Jobs through Slurm

A real cluster of two nodes with 2 CPUs each runs on loopback (needs root). The rate of 500 runs of /bin/true under
`plimsoll run`, from a cold start to its exit, is set against that of a plain `sbatch --array` of /bin/true, from
submission until the queue is empty. The plain array has 60 tasks, since 500 would take minutes.

Calls to Slurm are counted by a script in front of each command, over the first 12 s of a queue of jobs that never
end, with the default settings.
"""
import time
from typing import Iterator

from harness import Sandbox, eventually
from measure import Row, median_time
from slurm_cluster import SlurmCluster, calls

JOBS, PLAIN_TASKS, WATCH_S = 500, 60, 12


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
        few, many = count_calls(slurm, 1000), count_calls(slurm, 100_000)
        yield Row(f"Calls to Slurm in {WATCH_S} s, 100,000 jobs queued", str(many), f"with 1,000 queued: {few}",
                  f"{many / few:.2g}x", "no growth", many <= few + 1)
