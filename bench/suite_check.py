"""Checking a site's configuration

The site is a generated config.d of 20 files: 2,000 macros, 40 named rules and the memory templates. HTCondor has no
checker, so the peer is `condor_config_val`, which only loads the same files and prints one knob. Each time is the
median wall time of the whole command. The last row is what `check` of an ordinary submit file takes beyond starting
the program.
"""
import os
from typing import Iterator

from harness import PLIMSOLL, TESTS, Sandbox, condor_tool
from measure import Row, command_time, duration, speedup

RUNS = 41
CHECK_TARGET_S = 0.020
SUBMIT_TARGET_S = 0.001


def write_site(box: Sandbox) -> None:
    for part in range(20):
        lines = [f"SITE_{part}_SETTING_{number} = $(RELEASE_DIR)/share/{number}" for number in range(100)]
        for rule in (f"Memory{part}", f"Time{part}"):
            test = (f"(MemoryUsage ?: 0) > {2 + part} * RequestMemory" if rule.startswith("Memory")
                    else f"time() - JobCurrentStartDate > {1 + part} * $(HOUR)")
            lines += [f"SYSTEM_PERIODIC_HOLD_NAMES = $(SYSTEM_PERIODIC_HOLD_NAMES) {rule}",
                      f'SYSTEM_PERIODIC_HOLD_{rule} = JobStatus == 2 && AcctGroup =?= "group{part}" && {test}',
                      f'SYSTEM_PERIODIC_HOLD_{rule}_REASON = strcat("over the limit of ", AcctGroup)']
        box.write(f"config.d/{part:02}-site.conf", "\n".join(lines) + "\n")
    box.config.write_text(f"LOCAL_CONFIG_DIR = {box.work}/config.d\n"
                          "use POLICY : HOLD_IF_MEMORY_EXCEEDED, HOLD_IF_DISK_EXCEEDED\n")


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        write_site(box)
        peer_tool = condor_tool("sh", "-c", "command -v condor_config_val", check=True).stdout.strip()
        env = {**os.environ, **box.env}
        peer_s = command_time([peer_tool, "PREEMPT"], RUNS, env=env)
        check_s = command_time([PLIMSOLL, "check", "--strict"], RUNS, env=env)
        yield Row("`check` of a site's config", duration(check_s), f"condor_config_val {duration(peer_s)}",
                  f"{peer_s / check_s:.3g}x", duration(CHECK_TARGET_S), check_s <= CHECK_TARGET_S)
        yield speedup("`config-val` of one knob", command_time([PLIMSOLL, "config-val", "PREEMPT"], RUNS, env=env),
                      "condor_config_val", peer_s)

        job = TESTS / "scenarios" / "glidein-policy" / "job-fixed.sub"
        added_s = (command_time([PLIMSOLL, "check", job], RUNS, env=env) -
                   command_time([PLIMSOLL, "--version"], RUNS, env=env))
        yield Row("`check` of a submit file", duration(max(added_s, 0)), target=duration(SUBMIT_TARGET_S),
                  met=added_s <= SUBMIT_TARGET_S)
