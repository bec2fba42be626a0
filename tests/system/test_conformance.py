"""The program gives the answers that were recorded from HTCondor."""
import subprocess

import pytest

from harness import PLIMSOLL, TESTS


@pytest.mark.parametrize("suite", ["classad", "config", "submit", "query"])
def test_suite(suite):
    done = subprocess.run([TESTS / "conformance" / "run", "--suite", suite, PLIMSOLL],
                          text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.endswith(" 0 failed\n")
