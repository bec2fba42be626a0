"""Python

One script under the `htcondor2` 25.7.2 bindings, with our overlay and against HTCondor 23.9.6. The jobs are held, and
have item data. A submit is timed until its last job can be queried; a query, until one attribute of each
ad has been read. Our ads are parsed only as far as a use needs; the last row needs all of each, from HTCondor's parser.
"""
from pathlib import Path
from typing import Iterator

from bindings import POOL_CONFIG, on_htcondor, on_plimsoll
from harness import CondorPool, Sandbox
from measure import Row, speedup

SCRIPT = Path(__file__).with_name("time_bindings.py")
MEASURES = ("`submit` of 10,000 jobs", "`query` of five attributes of each", "`query` of their whole ads",
            "The same, then evaluating an expression in each", "The same, but listing the names in each")


def rows() -> Iterator[Row]:
    with Sandbox() as plimsoll:
        plimsoll.config.write_text(POOL_CONFIG)
        ours = on_plimsoll(plimsoll, SCRIPT).split()
        with CondorPool(plimsoll.config) as pool:
            theirs = on_htcondor(pool, SCRIPT).split()
    for measure, ours_s, their_s in zip(MEASURES, ours, theirs):
        yield speedup(measure, float(ours_s), "HTCondor", float(their_s))
