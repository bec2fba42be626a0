"""The condor_* links that the build makes beside the program."""
import os

from harness import PLIMSOLL


def linked_env(sandbox):
    """The sandbox's environment, in which HTCondor's command names are plimsoll's."""
    return {**sandbox.env, "PATH": f"{PLIMSOLL.with_name('condor')}:{sandbox.env['PATH']}",
            "PEERS": os.environ.get("PEERS", "")}
