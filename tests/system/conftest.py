import os
import subprocess

import pytest

from gated_dags import set_up_dags
from harness import PLIMSOLL, Sandbox
from slurm_cluster import QUICK, SlurmCluster
from staged import Pool

SANITIZED = b"__asan_init" in PLIMSOLL.read_bytes()


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not os.environ.get("PLIMSOLL_TEST_FULL"):
        pytest.skip("needs root or a large download: ./test --full")
    if item.get_closest_marker("unsanitized") and SANITIZED:
        pytest.skip("not for a build with sanitizers")


@pytest.fixture
def plimsoll():
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def pool(plimsoll):
    return Pool(plimsoll)


@pytest.fixture
def dags(plimsoll):
    return set_up_dags(plimsoll)


class SmallDisk:
    def __init__(self, path):
        self.path, self.ballast = path, path / "ballast"

    def fill(self):
        with pytest.raises(OSError, match="No space"), open(self.ballast, "ab", buffering=0) as ballast:
            while ballast.write(bytes(4096)):
                pass


@pytest.fixture
def small_disk(plimsoll):
    path = plimsoll.base / "small"
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "small", path], check=True)
    yield SmallDisk(path)
    plimsoll("off", "-fast", status=None)
    subprocess.run(["umount", "--lazy", path], check=True)


@pytest.fixture(scope="session")
def slurm_cluster():
    # By default, a task that was behind a cancelled one waits up to 30 s for the next pass.
    with SlurmCluster("sched_interval=1,bf_interval=1") as real:
        yield real


@pytest.fixture
def slurm(slurm_cluster, plimsoll):
    slurm_cluster.attach(plimsoll, QUICK)
    yield slurm_cluster
    plimsoll("off", "-fast", status=None)  # or it would fill the queue again
    slurm_cluster.empty()
