"""A few seeds of queue_model.py, which says how to run more."""
import pytest

from queue_model import try_seed


@pytest.mark.parametrize("seed", range(4))
def test_each_job_ends_as_the_model_says(seed):
    try_seed(seed, steps=60)
