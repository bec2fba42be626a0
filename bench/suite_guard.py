"""Stopping a job at its memory limit

`tests/peers/hog.c` touches memory as fast as it can under a limit of 256 MB, and records when it crossed the limit,
its last sign of life and its peak. Latency is from the crossing to that last sign; a hog stopped first counts as 0.
The figures are the 99th percentile (the worst, under 100 runs): 102 runs of the plain, threaded and forked hogs
together, 30 on huge pages with 6 that wake from sleep at 99% of the limit, and 10 of each of the others.

The peers are given the plain hog alone, and their median is shown. HTCondor 23.9.6 has no cgroups, and every sampling
interval at its least, 1 s (needs root); resource_monitor, from conda-forge, samples each second too. The kernel's own
limit is the physical bound.

The cost of watching is the guard's CPU time over 4 s, once a job has settled at 99% of its limit, and the private
memory of the guard and its sentinel.
"""
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any, Iterator, Optional

from guarding import cgroup_home, meters, overshoot
from harness import PLIMSOLL, CondorPool, Sandbox, build_hog, eventually
from measure import Row, duration

LIMIT, SETTLE_S, WATCH_S = 256, 2.5, 4
CCTOOLS = Path(os.environ.get("PEERS", "/var/tmp/peers"), "cctools")

TUNED_INTERVALS = """STARTER_UPDATE_INTERVAL STARTER_INITIAL_UPDATE_INTERVAL STARTER_UPDATE_INTERVAL_TIMESLICE
                     POLLING_INTERVAL PID_SNAPSHOT_INTERVAL PROCD_MAX_SNAPSHOT_INTERVAL NEGOTIATOR_INTERVAL
                     NEGOTIATOR_CYCLE_DELAY""".split()


def guard(meter: str) -> list[Any]:
    return [PLIMSOLL, "guard", "--meter", meter, "--memory", LIMIT, "--"]


def kills(prefix: list[Any], variants: str, runs: int, *options: Any) -> list[dict[str, float]]:
    results = overshoot(prefix, "--limit", LIMIT, "--variant", variants, "--runs", runs, *options)
    assert all(result["ok"] for result in results.values()), f"a hog escaped {prefix}"
    return [sample for result in results.values() for sample in result["samples"]]


def p99(samples: list[dict[str, float]], key: str) -> float:
    return max(0, sorted(sample[key] for sample in samples)[-1 - len(samples) // 100])


def stop_text(samples: list[dict[str, float]]) -> str:
    return f"{p99(samples, 'latency_ms'):.3g} ms, {p99(samples, 'overshoot_mb'):.1f} MiB over"


def stop_row(measure: str, samples: list[dict[str, float]], target_ms: float, target_mib: Optional[float]) -> Row:
    ms, mib = p99(samples, "latency_ms"), p99(samples, "overshoot_mb")
    return Row(measure, stop_text(samples),
               target=f"{target_ms:g} ms" + (f", {target_mib:g} MiB" if target_mib else ""),
               met=ms <= target_ms and mib <= (target_mib or mib))


def peer_row(name: str, samples: list[dict[str, float]], ours_ms: float) -> Row:
    ms, mib = (statistics.median(sample[key] for sample in samples) for key in ("latency_ms", "overshoot_mb"))
    return Row(f"Plain hog: our p99 under procfs against {name}", f"{ours_ms:.3g} ms",
               f"{duration(ms / 1000)}, {max(mib, 0):.0f} MiB over", f"{ms / max(ours_ms, 0.01):.0f}x" if ms else "")


def under_kernel(home: Path) -> list[dict[str, float]]:
    group = home / f"bench-{os.getpid()}"
    group.mkdir()
    try:
        limit = next(path for path in (group / "memory.max", group / "memory.limit_in_bytes") if path.exists())
        limit.write_text(f"{LIMIT}M")
        return kills(["sh", "-c", 'echo $$ >"$0/cgroup.procs"; exec "$@"', group], "single", 5)
    finally:
        group.rmdir()


def under_resource_monitor() -> list[dict[str, float]]:
    if not CCTOOLS.exists():
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", CCTOOLS, "-c", "conda-forge", "ndcctools"],
                       check=True, stdout=subprocess.DEVNULL)
    with Sandbox() as box:
        prefix = [CCTOOLS / "bin/resource_monitor", "-i", 1, "-L", f"memory: {LIMIT}", "-O", box.work / "log", "--"]
        return kills(prefix, "single", 5, "--jitter", 1, "--seconds", 10)


def under_htcondor() -> Iterator[dict[str, float]]:
    with Sandbox() as box:
        tuned = box.write("tuned", "use POLICY : HOLD_IF_MEMORY_EXCEEDED\nMachineMaxVacateTime = 0\n"
                          + "".join(f"{knob} = 1\n" for knob in TUNED_INTERVALS))
        hog = box.add_hog()
        with CondorPool(tuned) as pool:
            for run in range(3):
                record = pool.work / f"record{run}"
                pool("condor_submit", "-", input=f"executable = {hog}\nrequest_memory = {LIMIT}\nlog = log{run}\n"
                     f"arguments = --delay {run / 3:.2f} --record {record} --limit {LIMIT} {4 * LIMIT} 60\nqueue\n")
                eventually(lambda: "Job was held" in (pool.work / f"log{run}").read_text())
                seen = json.loads(subprocess.check_output([hog, "--show", record]))
                yield {"latency_ms": (seen["alive_ns"] - seen["crossed_ns"]) / 1e6,
                       "overshoot_mb": seen["peak_bytes"] / 2**20 - LIMIT}


def cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def private_mib(pid: int) -> float:
    """A page that the guard shares with its sentinel, which is its first child, counts once."""
    sentinel = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[0]
    rollups = "".join(Path(f"/proc/{each}/smaps_rollup").read_text() for each in (pid, sentinel))
    return sum(map(int, re.findall(r"Pss_Anon: +(\d+)", rollups))) / 1024


def cost_rows(meter: str) -> Iterator[Row]:
    near = int(LIMIT * 0.99)
    jobs = [("a sleeping job", ["--hold", "sleep", near], 0.1), ("a busy job", ["--hold", "spin", near], 0.5),
            ("100 sleeping processes", ["--variant", "tree", "--workers", 100, LIMIT // 2], 0.1)]
    guards = [subprocess.Popen(list(map(str, [*guard(meter), build_hog(), *words, 600]))) for _, words, _ in jobs]
    try:
        time.sleep(SETTLE_S)
        before = [cpu_ns(each.pid) for each in guards]
        time.sleep(WATCH_S)
        for (name, _, target), each, began_ns in zip(jobs, guards, before):
            percent = (cpu_ns(each.pid) - began_ns) / WATCH_S / 1e7
            yield Row(f"{meter}: watching {name}", f"{percent:.2g}% of a core", target=f"{target}%",
                      met=percent <= target)
        mib = private_mib(guards[1].pid)
        yield Row(f"{meter}: private memory", f"{mib:.2f} MiB", target="2 MiB", met=mib <= 2)
    finally:
        for each in guards:
            each.terminate()
            each.wait()


def rows() -> Iterator[Row]:
    home = cgroup_home()
    kills(guard("procfs"), "single", 3)  # a virtual machine is slow to give pages the first time
    worst_ms = {}
    for meter in meters():
        plain = kills(guard(meter), "single,threads,tree", 34, "--jitter", 0.02)
        worst_ms[meter] = p99(plain, "latency_ms")
        yield stop_row(f"{meter}: plain, threaded and forked hogs", plain, 1, 2)
        yield stop_row(f"{meter}: huge pages, or waking from sleep",
                       kills(guard(meter), "thp", 30) + kills(guard(meter), "burst", 6), 10, 64)
        yield stop_row(f"{meter}: 100 processes, all growing",
                       kills(guard(meter), "tree", 10, "--hog-args=--workers 100"), 100, None)
        late = kills(guard(meter), "burst", 10, "--hog-args=--hold spin")
        measure = f"{meter}: a sudden burst after a busy second at 99%"
        yield stop_row(measure, late, 2, None) if meter == "cgroup" else Row(measure, stop_text(late))
        yield from cost_rows(meter)
    if home:
        yield peer_row("the kernel's cgroup limit", under_kernel(home), worst_ms["procfs"])
    yield peer_row("resource_monitor", under_resource_monitor(), worst_ms["procfs"])
    yield peer_row("tuned HTCondor", list(under_htcondor()), worst_ms["procfs"])
