"""Ten seconds of what tests/soak does for as long as it is asked."""
import pytest

from footprint import usage_of
from harness import eventually
from soak import Soak

pytestmark = pytest.mark.unsanitized  # the sanitizers' own memory would be measured


def test_jobs_end_rightly_and_nothing_leaks(plimsoll):
    soak = Soak(plimsoll, seed=1)
    assert soak.run(seconds=10, rate=30) == []
    assert soak.counts["submit"]


def test_clusters_that_have_left_take_no_memory(pool):
    pool.submit("", hold="true")
    service = int((pool.plimsoll.home / "pool.pid").read_text())
    before = usage_of(service)["KiB"]
    for _ in range(30):
        pool.plimsoll("submit", "-", input="executable = /bin/true\nqueue\nexecutable = /bin/false\nqueue\n" * 5)
        eventually(lambda: len(pool.values("-all", "ClusterId")) == 1, "the jobs to leave")
    assert usage_of(service)["KiB"] - before < 2048
