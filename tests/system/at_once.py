"""Cases that mostly wait for real HTCondor, run side by side."""
from concurrent.futures import ThreadPoolExecutor


def at_once(cases, run):
    """For a fixture: yields the future of each case."""
    with ThreadPoolExecutor(len(cases)) as threads:
        yield {case: threads.submit(run, case) for case in cases}
