"""Timing plimsoll and HTCondor alike, without the cost of the script that finds or confines the latter."""
import shlex
import statistics
import subprocess
from pathlib import Path
from typing import Any

from harness import PEERS, PLIMSOLL, CondorPool, Sandbox, condor_tool

STOPWATCH = """
set -e
for ((run = 0; run < {runs}; run++)); do
    {before} >/dev/null
    began=$EPOCHREALTIME
    {command} >/dev/null
    echo "$began $EPOCHREALTIME"
done
"""


def tools_folder() -> Path:
    """Where HTCondor's client tools are."""
    return Path(condor_tool("sh", "-c", "command -v condor_q", check=True).stdout.strip()).parent


def make_ads(path: Path, count: int, *flags: str) -> None:
    with path.open("w") as file:
        subprocess.run([PEERS / "make-ads", str(count), *flags], stdout=file, check=True)


def median_of(stopwatch_output: str) -> float:
    laps = [line.split() for line in stopwatch_output.splitlines()]
    return statistics.median(float(ended) - float(began) for began, ended in laps)


def shell(sandbox: Sandbox, script: str, programs: Path, **env: Any) -> str:
    """Runs a script in the sandbox's folder, with `programs` first on the PATH."""
    env = {**sandbox.env, "PATH": f"{programs}:{sandbox.env['PATH']}", **env}
    done = subprocess.run(["bash", "-c", script], cwd=sandbox.work, env=env, text=True, capture_output=True)
    assert done.returncode == 0, f"{shlex.quote(script)}\n{done.stderr}"
    return done.stdout


def our_output(sandbox: Sandbox, command: str) -> str:
    return shell(sandbox, command, PLIMSOLL.parent / "condor")


def our_time(sandbox: Sandbox, command: str, runs: int = 5, before: str = ":") -> float:
    """The median time of a command line that names condor_* programs, which are our links."""
    return median_of(our_output(sandbox, STOPWATCH.format(runs=runs, command=command, before=before)))


def tool_time(sandbox: Sandbox, tools: Path, command: str, runs: int = 5) -> float:
    """The same with HTCondor's client tools, which need no pool."""
    modules = next(tools.parent.glob("lib/python3.*/site-packages"))
    return median_of(shell(sandbox, STOPWATCH.format(runs=runs, command=command, before=":"), tools,
                           PYTHONPATH=str(modules)))


def pool_time(pool: CondorPool, command: str, runs: int = 5, before: str = ":") -> float:
    """The same on a real pool."""
    return median_of(pool("bash", "-c", STOPWATCH.format(runs=runs, command=command, before=before)).stdout)
