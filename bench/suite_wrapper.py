"""The guard as HTCondor's job wrapper

`plimsoll-static` is run as the starter runs it, with the ads of a real slot and a site's rule of 10% over 233 MB.
Stops are measured as for the guard, on 30 runs of the plain hog. The cost to a job is the time of `/bin/true` under the
wrapper, beside a shell script that does nothing but `exec "$@"`.
"""
from typing import Iterator

from harness import PLIMSOLL, TESTS, Sandbox
from measure import Row, command_time, duration
from suite_guard import kills, stop_row

STATIC = PLIMSOLL.with_name("plimsoll-static")
SLOT = "Memory = 233\nPREEMPT = MemoryUsage > Memory * 1.1\n"


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        slot = box.write("slot.ad", (TESTS / "samples" / "wrapper-machine.ad").read_text().rstrip() + "\n" + SLOT)
        ads = {"_CONDOR_MACHINE_AD": str(slot), "_CONDOR_JOB_AD": str(TESTS / "samples" / "wrapper-job.ad")}
        stops = kills(["env", *(f"{name}={path}" for name, path in ads.items()), STATIC], "single", 30)
        yield stop_row("Stopping a job at the site's rule", stops, 1, None)

        script = box.write("wrapper", '#!/bin/sh\nexec "$@"\n')
        ours, plain = (command_time([wrapper, "/bin/true"], 200, env=ads) for wrapper in (STATIC, script))
        yield Row("An empty job", duration(ours), f"shell wrapper {duration(plain)}")
