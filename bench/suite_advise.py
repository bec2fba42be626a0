"""Sizing and advice

Each trace is replayed with `advise --replay` and scored by tests/peers/score: the waste is the geometric mean, over
the traces, of ours over that of each trace's best baseline. The first row is as a pool runs: no input sizes, 16 jobs
in flight and 128 MB slots; a trace whose groups are all too small for that is left out of it. The traces are not part
of the project, and those rows are left out where they are absent.

What favours us: the method was tuned on these traces; docs/sizing.md has scores on others. The baselines are written
for the scorer, not run from their authors' programs. In the ideal row each job knows the peaks of all before it, and
five traces take a job's input size from the bytes that it read, which no pool knows in advance. What favours the
baselines: the best is picked for each trace afterwards, and the scorer charges nothing for a retry's wait.

`advise` and `report` read a synthetic history of 100,000 ads from the page cache, beside one `condor_history` scan of
it, which parses every attribute where we parse those that we use. For their memory and the size of the page, that
history is piped in ten times over, as if from ten pools.
"""
import csv
import json
import math
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Callable, Iterator, Sequence

from harness import PEERS, PLIMSOLL, SHARED
from measure import Row, command_time, speedup

ADS = 100_000
MIB = 1 << 20
IN_FLIGHT, SLOT_MIB = 16, 128
COLD_JOBS = 3  # that the scorer leaves out of each group


def our_plan(trace: Path, options: Sequence[str]) -> str:
    return subprocess.check_output([PLIMSOLL, "advise", "--replay", trace, *options], text=True)


def cheapest_ladder(seconds_by_slot: dict[int, float]) -> list[int]:
    """The ladder that reserves least for jobs that need these slots."""
    slots = sorted(seconds_by_slot)
    best: list[tuple[float, list[int]]] = [(0, [])] * (len(slots) + 1)  # once the slots before each have failed
    seconds_left = 0.0
    for first in reversed(range(len(slots))):
        seconds_left += seconds_by_slot[slots[first]]
        best[first] = min((slot * seconds_left + cost, [slot, *rest])
                          for slot, (cost, rest) in zip(slots[first:], best[first + 1:]))
    return best[0][1]


def hindsight_plan(trace: Path, _options: Sequence[str]) -> str:
    """One ladder for each group, chosen from the very jobs that are scored as a pool runs."""
    with trace.open() as file:
        jobs = list(csv.DictReader(file))
    seen: Counter[str] = Counter()
    seconds: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for job in jobs:
        seen[job["group"]] += 1
        if seen[job["group"]] > COLD_JOBS + IN_FLIGHT:
            seconds[job["group"]][math.ceil(float(job["peak_mb"]) / SLOT_MIB) * SLOT_MIB] += float(job["runtime_s"])
    ladders = {group: cheapest_ladder(seconds[group]) or [SLOT_MIB] for group in seen}
    return "".join(",".join(map(str, ladders[job["group"]])) + "\n" for job in jobs)


def scored(folder: Path, traces: Sequence[Path], options: Sequence[str],
           planner: Callable[[Path, Sequence[str]], str] = our_plan) -> dict[str, dict[str, float]]:
    """The scorer's summary for each strategy, among them "plan"."""
    for trace in traces:
        (folder / trace.name).write_text(planner(trace, options))
    plans = [f"--plan={folder / trace.name}" for trace in traces]
    summary: dict[str, dict[str, float]] = json.loads(
        subprocess.check_output([PEERS / "score", "--json", *options, *plans, *traces]))["summary"]
    return summary


def trace_rows(folder: Path) -> Iterator[Row]:
    traces = sorted((SHARED / "traces").glob("*.csv"))
    if not traces:
        return
    as_a_pool = ["--no-input", "--lag", str(IN_FLIGHT), "--quantum", str(SLOT_MIB)]
    ours = scored(folder, traces, as_a_pool)["plan"]
    waste, retried = ours["vs_best"], ours["retried_share"]
    yield Row("Waste on real traces, as a pool runs", f"{waste:.2f}", "best baseline 1", "", "0.85", waste <= 0.85)
    yield Row("Jobs retried on them", f"{retried:.1%}", target="4%", met=retried <= 0.04)
    bounds = scored(folder, traces, as_a_pool, hindsight_plan)
    yield Row("For scale: the best ladder for each group, chosen in hindsight", "", f"{bounds['plan']['vs_best']:.2f}")
    yield Row("For scale: knowing each job's peak", "", f"{bounds['oracle']['vs_best']:.2f}")
    waste = scored(folder, traces, [])["plan"]["vs_best"]
    yield Row("Waste in the ideal case: input sizes known, one job at a time, 1 MB slots", f"{waste:.2f}",
              "best baseline 1", "", "0.85", waste <= 0.85)


def peak_mib(history: Path, *args: object) -> float:
    """The most memory that the command holds while it reads a million ads."""
    ads = history.read_bytes()
    with subprocess.Popen(["/usr/bin/time", "-f", "%M", PLIMSOLL, *map(str, args), "-"], stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as command:
        assert command.stdin and command.stderr
        for pool in range(1_000_000 // ADS):
            command.stdin.write(ads.replace(b'GlobalJobId = "', b'GlobalJobId = "%d' % pool))
        command.stdin.close()
        peak_kib = command.stderr.read()
    assert command.returncode == 0
    return int(peak_kib) / 1024


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from trace_rows(folder)

        history, page = folder / "history", folder / "page.html"
        with history.open("wb") as file:
            subprocess.run([PEERS / "make-ads", str(ADS), "--history"], stdout=file, check=True)
        scan_s = command_time([PEERS / "htcondor", "tool", "condor_history", "-file", history,
                               "-af", "Owner", "Cmd", "RequestMemory", "MemoryUsage"], runs=1)
        for command in (["advise"], ["report", "-o", str(page)]):
            ours_s = command_time([PLIMSOLL, *command, history], runs=3)
            yield speedup(f"`{command[0]}` over {ADS:,} history ads", ours_s, "condor_history", scan_s, target=10)
            used_mib = peak_mib(history, *command)
            yield Row(f"Memory of `{command[0]}` over a million", f"{used_mib:.0f} MiB", target="256 MiB",
                      met=used_mib <= 256)
        size = page.stat().st_size
        yield Row("Size of that page", f"{size / MIB:.2f} MB", target="5 MB", met=size < 5_000_000)
