import os

import pytest

from harness import PLIMSOLL, Sandbox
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
