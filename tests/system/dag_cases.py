#!/usr/bin/env python3
"""
The DAGs in tests/dags, and how a run of one is summed up.

Run as a program, as root, this records real DAGMan's answers in tests/dags/answers.json.
"""
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import TESTS, CondorPool

CASES = TESTS / "dags"
ANSWERS = CASES / "answers.json"
NAMES = sorted(path.stem for path in CASES.glob("*.dag"))


def lay_out(name, folder):
    """Puts a case in `folder`, and returns the arguments that submit it from there."""
    shutil.copytree(CASES / "parts", folder, dirs_exist_ok=True)
    shutil.copy(CASES / f"{name}.dag", folder)
    flags = re.match(r"(?:# flags: (.*))?", (folder / f"{name}.dag").read_text())[1] or ""
    return [*flags.split(), "-insert_env", f"TRACE={folder}/trace;STEP={folder}/step", f"{name}.dag"]


def outcome(name, folder):
    """The exit code, the rescue file, and what ran: in order if one job ran at a time, else by node."""
    trace = (folder / "trace").read_text().splitlines()
    if "-maxjobs 1" not in (folder / f"{name}.dag").read_text():
        trace.sort(key=lambda line: line.split()[0])
    rescue = folder / f"{name}.dag.rescue001"
    return {"exit": int(re.findall(r"return value (\d+)", (folder / f"{name}.dag.dagman.log").read_text())[-1]),
            "trace": trace,
            "rescue": re.sub(r"# Created .*\n", "", rescue.read_text()).splitlines() if rescue.exists() else None}


def record():
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "dagman.conf"
        config.write_text("DAGMAN_USE_STRICT = 0\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1\nNUM_CPUS = 8\n"
                          "DAGMAN_MANAGER_JOB_APPEND_GETENV = TRACE,STEP\n")
        with CondorPool(config) as pool:
            for name in NAMES:
                arguments = lay_out(name, pool.work / name)
                subprocess.run(["chown", "-R", "nobody", pool.work / name], check=True)
                pool("env", "-C", name, "condor_submit_dag", *arguments)
            for name in NAMES:
                pool("condor_wait", "-wait", 300, f"{name}/{name}.dag.dagman.log")
            answers = {name: outcome(name, pool.work / name) for name in NAMES}
    ANSWERS.write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    record()
