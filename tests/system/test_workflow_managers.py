"""The examples for real workflow managers, run through the condor_* links."""
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import PATIENCE_S, PEERS, ROOT, eventually
from links import linked_env

pytestmark = pytest.mark.full
EXAMPLES = ROOT / "examples"


@pytest.fixture(scope="module", autouse=True)
def installed():
    """Outside any sandbox, whose PATH does not lead to micromamba."""
    subprocess.run([PEERS / "clients", "install"], check=True)


@contextmanager
def client(pool, *command):
    """Runs a client beside the body of the `with`, and then to its end. Its output is in `said`."""
    with open(pool.work / "said", "w") as said, subprocess.Popen(
            [PEERS / "clients", "run", *command], cwd=pool.work, env=linked_env(pool.plimsoll), stdout=said,
            stderr=subprocess.STDOUT, start_new_session=True) as process:
        try:
            yield process
            assert process.wait(PATIENCE_S) == 0
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            print(pool.plimsoll.read("said"))


def test_cromwell_finishes_once_the_shard_that_overran_is_given_more(pool):
    folder = EXAMPLES / "cromwell"
    with client(pool, "cromwell", "-XX:TieredStopAtLevel=1", f"-Dconfig.file={folder}/cromwell.conf", "run",
                folder / "scatter.wdl", "--metadata-output", "metadata.json") as cromwell:
        eventually(lambda: pool.values("-hold", "ClusterId") or cromwell.poll() is not None, "a hold")
        (held,) = pool.values("-hold", "ClusterId", "HoldReasonCode", "Iwd", "HoldReason")
        cluster, code, iwd, reason = held.split(maxsplit=3)
        assert code == "34" and "shard-2" in iwd and f"plimsoll release {cluster}" in reason
        pool.plimsoll("release", cluster, "--memory", "2x")
    assert json.loads(pool.plimsoll.read("metadata.json"))["outputs"] == {"sizes.filled": [10, 20, 200]}
    eventually(lambda: pool.values("-all", "JobStatus") == ["4"] * 3, "the jobs to complete")
    pool.plimsoll("rm", "-forcex", "-constraint", "JobStatus == 4")
    eventually(lambda: not pool.values("-all", "ClusterId"), "the jobs to leave")


@pytest.mark.parametrize("name", ["dask", "parsl"])
def test_workers_compute_and_are_removed(pool, name):
    with client(pool, "python", EXAMPLES / name / f"squares_on_{name}.py"):
        pass
    assert "328350" in pool.plimsoll.read("said").splitlines()
    eventually(lambda: not pool.values("-all", "ClusterId"), "the workers to leave")
    assert pool.values("-all", "ClusterId", command="history")
