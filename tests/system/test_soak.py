"""Ten seconds of what tests/soak does for as long as it is asked."""
import pytest

from soak import Soak


@pytest.mark.unsanitized  # the sanitizers' own memory is above the ceiling
def test_jobs_end_rightly_and_nothing_leaks(plimsoll):
    soak = Soak(plimsoll, seed=1)
    assert soak.run(seconds=10, rate=30) == []
    assert soak.counts["submit"]
