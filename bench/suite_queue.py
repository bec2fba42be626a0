"""A large queue

The same command lines run with our `condor_*` links and with HTCondor's programs. The files hold 100,000 ads of about
100 attributes from `tests/peers/make-ads`, are in the page cache, and both outputs must be equal. The held jobs go to a
running pool on each side. The million jobs are in one cluster, with arguments of their own. All can match, and two
run at a time while the rest wait for memory. A small job is timed from its submit to the end of `/bin/true`, before and
after they are queued.

What favours us: the questions read four attributes of each ad, and we parse no others, where HTCondor parses all. Our
`q` reads the store itself, where `condor_q` must reach a daemon and authenticate. A test of `ProcId` is applied before
a job's ad is read, which the row that tests the arguments does not enjoy. HTCondor's schedd also does more for a
submission: it serves many users, and checks each.
"""
import re
from pathlib import Path
from typing import Iterator

from condor import make_ads, our_output, our_time, pool_time, tool_time, tools_folder
from harness import CondorPool, Sandbox
from measure import Row, duration, speedup

QUESTION = "-constraint 'MemoryUsage > RequestMemory' -af:j Owner MemoryUsage RequestMemory"
HELD_JOBS = "executable = /bin/true\narguments = $(Process)\nrequest_memory = 128\nhold = true\nqueue 10000\n"
MILLION_JOBS = "executable = /bin/sleep\narguments = 3600.$(Process)\nrequest_memory = 512\nqueue 1000000\n"
ONE_JOB = "executable = /bin/true\nrequest_memory = 128\nlog = one.log\nqueue\n"


def files() -> Iterator[Row]:
    tools = tools_folder()
    for command, flags, target in [("condor_history -file", "--history", 40), ("condor_q -jobads", "", 20)]:
        with Sandbox() as sandbox:
            make_ads(sandbox.work / "ads", 100_000, *flags.split())
            line = f"{command} ads {QUESTION}"
            peer_s = tool_time(sandbox, tools, f"{{ {line} >theirs; }}", runs=1)
            assert our_output(sandbox, line) == sandbox.read("theirs")
            yield speedup(f"`{command[7:]}`, a constraint and `-af`", our_time(sandbox, line), "HTCondor", peer_s,
                          target)


def held_jobs() -> Iterator[Row]:
    with Sandbox() as sandbox, CondorPool() as pool:
        for folder in (sandbox.work, pool.work):
            (folder / "held.sub").write_text(HELD_JOBS)
        ours_s = our_time(sandbox, "condor_submit held.sub", runs=3, before="{ condor_rm -all || :; }")
        yield speedup("Submit 10,000 held jobs", ours_s, "HTCondor", pool_time(pool, "condor_submit held.sub", 1), 25)
        for share, test, target in (("half of them", "ProcId % 2 == 0", 5),
                                    ("a hundredth of them", "ProcId % 100 == 0", 5),
                                    ("a hundredth, by their arguments", "int(Args) % 100 == 0", 5)):
            question = f"condor_q -constraint '{test} && RequestMemory > 64' -af ProcId RequestMemory HoldReasonCode"
            yield speedup(f"`q -af` with a constraint that matches {share}", our_time(sandbox, question, runs=21),
                          "HTCondor", pool_time(pool, question, runs=21), target)


def within(measure: str, seconds: float, target_s: float) -> Row:
    return Row(measure, duration(seconds), target=duration(target_s), met=seconds <= target_s)


def peak_mib_of_service(sandbox: Sandbox) -> float:
    pid = (sandbox.home / "pool.pid").read_text().split()[0]
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def million_jobs() -> Iterator[Row]:
    with Sandbox() as sandbox:
        sandbox.config.write_text("NUM_CPUS = 3\nMEMORY = 1152\n")
        sandbox.write("million.sub", MILLION_JOBS)
        sandbox.write("one.sub", ONE_JOB)
        run_one = "{ condor_submit one.sub && condor_wait one.log; }"
        alone_s = our_time(sandbox, run_one, runs=11)
        yield within("A million waiting jobs: submit", our_time(sandbox, "condor_submit million.sub", runs=1), 10)
        peak_mib = peak_mib_of_service(sandbox)
        yield within("`q -totals`", our_time(sandbox, "condor_q -totals"), 0.05)
        yield within("`q`", our_time(sandbox, "condor_q", runs=3), 1.5)
        yield within("`q -af` with a constraint",
                     our_time(sandbox, "condor_q -constraint 'ProcId % 10 == 0' -af:j Args", runs=3), 1.5)
        behind_s = our_time(sandbox, run_one, runs=11)
        yield Row("Another job, from submit to its end", duration(behind_s), f"an empty queue {duration(alone_s)}",
                  target="as promptly (within 1.5x)", met=behind_s <= 1.5 * alone_s)
        yield Row("The service's peak memory", f"{peak_mib:.0f} MiB", target="64 MiB", met=peak_mib <= 64)


def rows() -> Iterator[Row]:
    yield from files()
    yield from held_jobs()
    yield from million_jobs()
