"""Workflows

Each node is `/bin/true`, on two slots. The time runs from the submit command to the manager's exit. Real DAGMan
23.9.6 is tuned to look at its log every second (the default is 5) and to submit 1,000 nodes at a time. It gets 12 s
for each shape, from its first node's submission, and its time for the whole is projected from the nodes that it
finished in that time. The large DAG is a fan in which each node has a variable; it is timed to its first job's start,
and then removed.
"""
import re
import tempfile
import time
from pathlib import Path
from typing import Iterator

from harness import CondorPool, Sandbox, eventually
from measure import Row, duration, median_time, speedup

NODE = "executable = /bin/true\narguments = $(part)\nrequest_memory = 128\nqueue\n"
PEER_CONFIG = ("NUM_CPUS = 2\nDAGMAN_USE_STRICT = 0\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1\n"
               "DAGMAN_MAX_SUBMITS_PER_INTERVAL = 1000\n")
PEER_WINDOW_S = 12


def fan(count: int) -> str:
    return "".join(f'JOB n{i} node.sub\nVARS n{i} part="{i}"\n' for i in range(count))


def chain(count: int) -> str:
    return fan(count) + "".join(f"PARENT n{i - 1} CHILD n{i}\n" for i in range(1, count))


def count_events(log: Path, number: str) -> int:
    return len(re.findall(f"^{number} ", log.read_text(), re.M)) if log.exists() else 0


def our_time(plimsoll: Sandbox, text: str) -> float:
    plimsoll.write("w.dag", text)

    def run() -> None:
        plimsoll("submit-dag", "-force", "w.dag")
        plimsoll("wait", "w.dag.dagman.log")
        assert "return value 0" in plimsoll.read("w.dag.dagman.log")

    return median_time(run, runs=3)


def peer_time(pool: CondorPool, name: str, text: str, count: int) -> float:
    (pool.work / name).write_text(text)
    log = pool.work / f"{name}.nodes.log"
    pool("condor_submit_dag", name)
    eventually(lambda: count_events(log, "000"))
    began = time.perf_counter()
    while count_events(log, "005") < count and time.perf_counter() - began < PEER_WINDOW_S:
        time.sleep(0.25)
    projected = (time.perf_counter() - began) * count / max(count_events(log, "005"), 1)
    pool("condor_rm", "-all", status=None)
    return projected


def time_to_first_job(plimsoll: Sandbox) -> float:
    plimsoll.write("large.dag", fan(100_000))
    log = plimsoll.work / "large.dag.nodes.log"
    began = time.perf_counter()
    plimsoll("submit-dag", "large.dag")
    while not count_events(log, "001"):
        time.sleep(0.005)
    took = time.perf_counter() - began
    plimsoll("rm", "-all")
    return took


def rows() -> Iterator[Row]:
    shapes = [("A chain of 50 nodes", "chain.dag", chain(50), 50), ("A fan of 1,000 nodes", "fan.dag", fan(1000), 1000)]
    with Sandbox() as plimsoll:
        plimsoll.config.write_text("NUM_CPUS = 2\n")
        plimsoll.write("node.sub", NODE)
        ours = [our_time(plimsoll, text) for _, _, text, _ in shapes]
        first_s = time_to_first_job(plimsoll)
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "dagman.conf"
        config.write_text(PEER_CONFIG)
        with CondorPool(config) as pool:
            (pool.work / "node.sub").write_text(NODE)
            for (measure, name, text, count), ours_s in zip(shapes, ours):
                yield speedup(measure, ours_s, "DAGMan", peer_time(pool, name, text, count), target=20)
    yield Row("A DAG of 100,000 nodes, to its first job", duration(first_s), target="1 s", met=first_s <= 1)
