"""Sums squares on a block of Parsl's workers, which is a job."""
# mypy: ignore-errors
import parsl
from parsl.executors import HighThroughputExecutor
from parsl.providers import CondorProvider


@parsl.python_app
def square(n):
    return n * n


provider = CondorProvider(cores_per_slot=1, mem_per_slot=0.5, scheduler_options="getenv = true")
with parsl.load(parsl.Config([HighThroughputExecutor(address="127.0.0.1", provider=provider)])):
    print(sum(future.result() for future in [square(n) for n in range(100)]))
