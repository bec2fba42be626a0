"""Previewing a policy

100,000 job ads from tests/peers/make-ads, in a file that is already in the page cache. The peer is one
`condor_q -jobads` query with one rule as its constraint, which is how an administrator tries a rule by hand. `preview`
is given that rule alone, and then a whole policy: a memory limit with a margin, two named holds, a release and a
removal.
"""
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from harness import PEERS, PLIMSOLL
from measure import Row, command_time, speedup

ADS = 100_000
WASTEFUL = "JobStatus == 2 && time() - JobCurrentStartDate > 1800 && ResidentSetSize / 1024 < RequestMemory / 10"
SITE = f"""\
OVER = (MemoryUsage =!= undefined && MemoryUsage > Memory * 1.1)
use POLICY : WANT_HOLD_IF(OVER, 102, over the memory limit)
SYSTEM_PERIODIC_HOLD_NAMES = Waste Time
SYSTEM_PERIODIC_HOLD_Waste = {WASTEFUL}
SYSTEM_PERIODIC_HOLD_Waste_REASON = strcat("Used ", ResidentSetSize / 1024, " MB of ", RequestMemory)
SYSTEM_PERIODIC_HOLD_Time = JobStatus == 2 && RemoteWallClockTime > 7 * 86400
SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 34 && NumHolds < 3
SYSTEM_PERIODIC_REMOVE = NumJobStarts > 10
"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        ads, policy = Path(folder) / "ads", Path(folder) / "policy.conf"
        with ads.open("w") as out:
            subprocess.run([PEERS / "make-ads", str(ADS)], stdout=out, check=True)
        peer_s = command_time([PEERS / "htcondor", "tool", "condor_q", "-jobads", ads, "-constraint", WASTEFUL,
                               "-af:j", "Owner"], runs=3)
        for name, text in ("one rule", f"SYSTEM_PERIODIC_HOLD = {WASTEFUL}\n"), ("a whole policy", SITE):
            policy.write_text(text)
            ours_s = command_time([PLIMSOLL, "preview", policy, "--jobs", ads])
            yield speedup(f"`preview` of {name} over {ADS:,} ads", ours_s, "`condor_q -jobads`", peer_s, target=10)
