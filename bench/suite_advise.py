"""Sizing and advice

Each trace is replayed with `advise --replay` and scored by tests/peers/score: the waste is the geometric mean, over
the traces, of ours over that of each trace's best baseline. The traces are not part of the project, and those rows
are left out where they are absent. `advise` and `report` read a synthetic history of 100,000 ads, beside one
`condor_history` scan of it; for their memory and the size of the page, that history is piped in ten times over.
"""
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from harness import PEERS, PLIMSOLL, SHARED
from measure import Row, command_time, speedup

ADS = 100_000
MIB = 1 << 20


def scored(folder: Path, traces: Sequence[Path], options: Sequence[str]) -> tuple[float, float]:
    """Our waste against the best baseline's, and the share of jobs retried."""
    plans = []
    for trace in traces:
        plan = folder / trace.name
        plan.write_bytes(subprocess.check_output([PLIMSOLL, "advise", "--replay", trace, *options]))
        plans.append(f"--plan={plan}")
    scores = subprocess.check_output([PEERS / "score", "--json", *options, *plans, *traces])
    ours = json.loads(scores)["summary"]["plan"]
    return ours["vs_best"], ours["retried_share"]


def trace_rows(folder: Path) -> Iterator[Row]:
    traces = sorted((SHARED / "traces").glob("*.csv"))
    if not traces:
        return
    waste, retried = scored(folder, traces, [])
    yield Row(f"Waste on {len(traces)} real traces", f"{waste:.2f}", "best baseline 1", "", "0.85", waste <= 0.85)
    yield Row("Jobs retried on them", f"{retried:.1%}", target="4%", met=retried <= 0.04)
    waste, _ = scored(folder, traces, ["--no-input", "--lag", "16", "--quantum", "128"])
    yield Row("Waste with no input sizes, 16 jobs in flight and 128 MB slots", f"{waste:.2f}", "best baseline 1", "",
              "below 1", waste < 1)


def peak_mib(history: Path, *args: object) -> float:
    """The most memory that the command holds while it reads a million ads."""
    with subprocess.Popen(["cat", *[history] * (1_000_000 // ADS)], stdout=subprocess.PIPE) as ads:
        done = subprocess.run(["/usr/bin/time", "-f", "%M", PLIMSOLL, *map(str, args), "-"], stdin=ads.stdout,
                              stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return int(done.stderr.split()[-1]) / 1024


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
