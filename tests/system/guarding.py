"""What the tests and benchmarks of the guard share."""
import functools
import json
import subprocess
from pathlib import Path

from harness import PEERS, PLIMSOLL


@functools.cache
def cgroup_home():
    """The folder in which the guard makes its cgroups here, or None if it cannot."""
    done = subprocess.run([PLIMSOLL, "guard", "-v", "--meter", "cgroup", "true"], text=True, capture_output=True)
    return Path(done.stderr.splitlines()[0].split(" made in ")[1]) if done.returncode == 0 else None


def meters():
    return ["procfs", "cgroup"] if cgroup_home() else ["procfs"]


def overshoot(prefix, *options, **how):
    """Runs peers/overshoot on an enforcer, and gives its result for each variant by name."""
    done = subprocess.run([PEERS / "overshoot", "--json", *map(str, options), "--", *map(str, prefix)],
                          text=True, capture_output=True, **how)
    assert done.stdout, done.stderr
    return {result["variant"]: result for result in json.loads(done.stdout)}
