"""The scenarios end in the same states and codes on a real HTCondor pool as on ours, but for listed differences."""
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import CondorPool, Sandbox
from jobs import COMPLETED, HELD, LONG_S, REMOVED
from scenario import Stage, config_text, fate

pytestmark = pytest.mark.full
NO_LIMIT = "CGROUP_MEMORY_LIMIT_POLICY = none\n"
STATES = {"exit": COMPLETED, "held": HELD, "removed": REMOVED}

# The scenario, its config, its submit files, and how the jobs end.
AGREED = {
    "glidein": ("glidein-policy", config_text("glidein-policy", "policy-fixed.conf"),
                ["job.sub", "innocent.sub"], ["held 21/102", "exit 0"]),
    "own-rule": ("glidein-policy", config_text("glidein-policy") + NO_LIMIT, ["job-fixed.sub"], ["removed"]),
    "template": ("hold-edit-release", config_text("hold-edit-release", "policy.conf"),
                 ["jobs.sub"], ["exit 0", "held 21/102", "held 21/102"]),
    "schedd-limit": ("startd-limit", config_text("startd-limit", "schedd-limit.conf"),
                     ["small.sub", "big.sub"], ["exit 0", "removed"]),
    "startd-limit": ("startd-limit", config_text("startd-limit", "startd-limit-fixed.conf"),
                     ["small.sub", "big.sub"], ["exit 0", "held 21/102"]),
    "waste": ("wasted-memory", config_text("wasted-memory", "policy-fixed.conf").replace("> 20)", f"> {LONG_S})"),
              ["wasteful.sub", "slow.sub"], ["held 26/7", "exit 0"]),
}

# Here plimsoll means to differ: the limit is on by default. The last two are HTCondor's ends, then ours.
DEFAULT_LIMIT = ("glidein-policy", config_text("glidein-policy"), ["job.sub"], ["exit 0"], ["held 34/102"])


def play(stage, submit_files, fates):
    stage.submit(*submit_files)
    return [fate(job) for job in stage.finish(*(STATES[end.split()[0]] for end in fates))]


def on_htcondor(scenario, config, submit_files, fates):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "policy.conf"
        path.write_text(config)
        with CondorPool(path) as pool:
            return play(Stage(scenario, pool.work, lambda tool, *args: pool(f"condor_{tool}", *args)),
                        submit_files, fates)


def on_plimsoll(scenario, config, submit_files, fates):
    with Sandbox() as plimsoll:
        plimsoll.config.write_text(config)
        return play(Stage(scenario, plimsoll.work, plimsoll), submit_files, fates)


@pytest.fixture(scope="module")
def htcondor():
    """What the real pools did. They spend their time asleep, so several run at once."""
    with ThreadPoolExecutor(4) as threads:
        yield {name: threads.submit(on_htcondor, *case[:4])
               for name, case in {**AGREED, "default-limit": DEFAULT_LIMIT}.items()}


@pytest.mark.parametrize("name", AGREED)
def test_jobs_end_as_on_htcondor(htcondor, name):
    assert on_plimsoll(*AGREED[name]) == htcondor[name].result() == AGREED[name][-1]


def test_only_plimsoll_limits_memory_by_default(htcondor):
    *case, theirs, ours = DEFAULT_LIMIT
    assert (htcondor["default-limit"].result(), on_plimsoll(*case, ours)) == (theirs, ours)
