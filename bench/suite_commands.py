"""Every command, at three sizes

Each command line runs with our `condor_*` links and with HTCondor's programs, at a size of 1, the usual size, and ten
times that: 500 and 5,000 ads, jobs, events, knobs or terms in a file, or 100 and 1,000 jobs in a running pool. The
ratio is the worst of the three. A row also misses its target if ten times the input takes over twelve times as long.
"""
from typing import Callable, Iterator, Sequence

from condor import make_ads, our_time, pool_time, tool_time, tools_folder
from harness import TESTS, CondorPool, Sandbox
from measure import Row, duration

FILE_SIZES = (1, 500, 5000)
POOL_SIZES = (1, 100, 1000)
FORMS = ["-af:j Owner MemoryUsage", "-af:h Owner Cmd", "-format '%8.1f\\n' RemoteUserCpu", "-long", "-json", "-xml"]
ON_FILES = [
    *(f"condor_q -jobads queue.$N {flags}"
      for flags in ["", "-nobatch", "-hold", "-run", "-idle", "-totals", "-json -attributes Owner,Cmd", *FORMS]),
    *(f"condor_history -file history.$N {flags}" for flags in ["", "-limit 1", "-forwards", "-jsonl", *FORMS]),
    *(f"condor_status -ads slots.$N {flags}" for flags in ["", "-totals", "-sort Memory -af Name", "-long"]),
    "condor_wait log.$N",
    "condor_submit -dry-run /dev/null job.sub -queue $N",
    "CONDOR_CONFIG=config.$N condor_config_val KNOB_0",
    "CONDOR_CONFIG=config.$N condor_config_val -dump",
    "classad_eval -file ad.$N 'sum(Terms)'",
]

# What must come before each run, then the command.
SUBMIT = "condor_submit job.sub -queue $N"
ON_A_POOL = [
    (":", "condor_q"), (":", "condor_q -nobatch"), (":", "condor_q -totals"), (":", "condor_q -long"),
    (":", "condor_status"), (":", "condor_qedit -constraint true JobPrio $RANDOM"),
    ("{ condor_release -all || :; }", "condor_hold -all"), ("{ condor_hold -all || :; }", "condor_release -all"),
    (f"{{ condor_rm -all || :; {SUBMIT}; }}", "condor_rm -all"), (":", "condor_history -limit $N"),
    (":", "condor_reconfig"), (":", SUBMIT),
]
JOB = "executable = /bin/true\narguments = $(Process)\nrequest_memory = 128\nrequirements = TARGET.HasTelescope\n"
EVENTS = ("000 (001.{0:03}.000) 2027-01-02 06:06:36 Job submitted from host: <127.0.0.1:9618>\n...\n"
          "009 (001.{0:03}.000) 2027-01-02 06:06:37 Job was aborted.\n\tvia condor_rm (by user ada)\n...\n")


def write_inputs(sandbox: Sandbox, size: int) -> None:
    make_ads(sandbox.work / f"queue.{size}", size)
    make_ads(sandbox.work / f"history.{size}", size, "--history")
    slot = (TESTS / "samples" / "machine-dynamic.ad").read_text().strip()
    numbers = range(size)
    sandbox.write(f"slots.{size}", "".join(f'{slot}\nName = "slot1_{n}@node"\n\n' for n in numbers))
    sandbox.write(f"log.{size}", "".join(EVENTS.format(n) for n in numbers))
    sandbox.write(f"config.{size}", "".join(f"KNOB_{n} = {n} + $(KNOB_{n + size}:1)\n" for n in numbers))
    sandbox.write(f"ad.{size}", "[" + "".join(f"A{n} = {n} * 2; " for n in numbers) +
                  f"Terms = {{{','.join(f'A{n}' for n in numbers)}}}]\n")


def compare(command: str, ours: Sequence[float], theirs: Sequence[float]) -> Row:
    worst = min(peer / own for own, peer in zip(ours, theirs))
    return Row(f"`{command.strip()}`", " / ".join(map(duration, ours)), " / ".join(map(duration, theirs)),
               f"{worst:.3g}x", "2x", worst >= 2 and ours[2] <= 12 * ours[1])


def at_each_size(command: str, timer: Callable[[str, int], float]) -> list[float]:
    return [timer(command.replace("$N", str(size)), 1 if size == FILE_SIZES[-1] else 3) for size in FILE_SIZES]


def on_files() -> Iterator[Row]:
    tools = tools_folder()
    with Sandbox() as sandbox:
        sandbox.write("job.sub", JOB)
        for size in FILE_SIZES:
            write_inputs(sandbox, size)
        for command in ON_FILES:
            yield compare(command, at_each_size(command, lambda line, _: our_time(sandbox, line, 3)),
                          at_each_size(command, lambda line, runs: tool_time(sandbox, tools, line, runs)))


def session(timer: Callable[[str, int, str], float]) -> list[list[float]]:
    """For each command, its time at each size."""
    times = []
    for size in POOL_SIZES:
        timer(":", 1, f"{{ condor_rm -all || :; {SUBMIT}; }}".replace("$N", str(size)))
        times.append([timer(command.replace("$N", str(size)), 3, before.replace("$N", str(size)))
                      for before, command in ON_A_POOL])
    return [list(sizes) for sizes in zip(*times)]


def on_a_pool() -> Iterator[Row]:
    with Sandbox() as sandbox:
        sandbox.write("job.sub", JOB)
        ours = session(lambda *run: our_time(sandbox, *run))
    with CondorPool() as pool:
        (pool.work / "job.sub").write_text(JOB)
        theirs = session(lambda *run: pool_time(pool, *run))
    for (_, command), own, peer in zip(ON_A_POOL, ours, theirs):
        yield compare(command, own, peer)


def rows() -> Iterator[Row]:
    yield from on_files()
    yield from on_a_pool()
