"""Everyday commands, at three sizes

Lists of 1, 100 and 1,000 commands that each print a line, beside `parallel -k`; the pool is already running, which
favours us. Spooled jobs are as many, each with an input and an output of its own. A job's output is 1, 10 and 100 MB,
and passes through a file. Rows from `top` on have 1, 1,000 and 10,000 jobs in the queue, one of them running, or as
many rows in the table. A row misses its target if ten times the input takes over twelve times as long.
"""
import subprocess
from typing import Callable, Iterator, Sequence

from harness import Sandbox, eventually
from measure import Row, command_time, duration, median_time

LIST_SIZES = (1, 100, 1000)
QUEUE_SIZES = (1, 1000, 10000)
OUTPUT_SIZES_MB = (1, 10, 100)
TIME_LIMITS_S = (0.02, 0.2, 2)
ON_A_QUEUE = [["top"], ["q -memory"], ["why 1.0"], ["tail 1.0"], ["prio +1 -all"], ["suspend 1.0", "continue 1.0"],
              ["reschedule"], ["run --detach -- true"], ["run --detach --after 1 -- true"],
              ["submit --pack table.sub"]]


def scaling(measure: str, times: Sequence[float], peer: Sequence[float] = ()) -> Row:
    ratio = f"{min(theirs / ours for ours, theirs in zip(times, peer)):.3g}x" if peer else ""
    return Row(measure, " / ".join(map(duration, times)), " / ".join(map(duration, peer)), ratio, "linear",
               times[2] <= 12 * times[1])


def timer(sandbox: Sandbox, *lines: str) -> Callable[[], object]:
    return lambda: [sandbox(*line.split()) for line in lines]


def on_lists() -> Iterator[Row]:
    whole, again, waiting, peer = [], [], [], []
    with Sandbox() as sandbox:
        sandbox("run", "--", "true")
        for size in LIST_SIZES:
            sandbox.write("list", "".join(f"echo {number}\n" for number in range(size)))
            whole.append(median_time(timer(sandbox, "run --commands list"), 3))
            cluster = sandbox("history", "-limit", 1, "-af", "ClusterId").stdout
            waiting.append(median_time(timer(sandbox, f"wait {cluster}"), 3))
            again.append(median_time(timer(sandbox, "run --failed"), 1))
            peer.append(command_time(["parallel", "-k", "-a", "list"], 1, cwd=sandbox.work, env=sandbox.env))
    yield scaling("`run --commands`", whole, peer)
    yield scaling("`run --failed`, with nothing to run", again)
    yield scaling("`wait CLUSTER`, once it has ended", waiting)


def on_items() -> Iterator[Row]:
    ours, peer = [], []
    with Sandbox() as sandbox:
        sandbox("run", "--", "true")
        for size in LIST_SIZES:
            items = " ".join(map(str, range(size)))
            ours.append(median_time(timer(sandbox, f"run --each echo ::: {items}"), 3))
            peer.append(command_time(f"parallel -k echo ::: {items}".split(), 1, cwd=sandbox.work, env=sandbox.env))
    yield scaling("`run --each`", ours, peer)


def time_spooling(size: int) -> tuple[float, float]:
    with Sandbox() as sandbox:
        for number in range(size):
            sandbox.write(f"in{number}", f"{number}\n")
        sandbox.write("job.sub", "executable = /bin/cat\ninput = in$(Process)\noutput = out$(Process)\n"
                                 f"log = job.log\nqueue {size}\n")
        sandbox("serve", "--detach")
        submit_s = median_time(timer(sandbox, "submit -spool job.sub"), 1)
        sandbox("wait", "job.log")
        return submit_s, median_time(timer(sandbox, "transfer-data 1"), 1)


def on_spools() -> Iterator[Row]:
    submitting, fetching = zip(*map(time_spooling, LIST_SIZES))
    yield scaling("`submit -spool`", submitting)
    yield scaling("`transfer-data`", fetching)


def on_output() -> Iterator[Row]:
    shown, followed = [], []
    with Sandbox() as sandbox:
        def follow() -> None:
            cluster = sandbox("run", "--detach", "--", *writer).stdout.strip()
            sandbox("tail", "-f", "--whole", cluster, stdout=subprocess.DEVNULL)

        sandbox("run", "--", "true")
        for size in OUTPUT_SIZES_MB:
            writer = "head", "-c", f"{size}M", "/dev/zero"
            shown.append(median_time(lambda: sandbox("run", "--", *writer, stdout=subprocess.DEVNULL), 3))
            followed.append(median_time(follow, 3))
    yield scaling("`run -- COMMAND`, by its output", shown)
    yield scaling("`run --detach`, then `tail -f` to the end", followed)


def time_limits() -> Iterator[Row]:
    with Sandbox() as sandbox:
        ours = [median_time(lambda: sandbox("guard", "--time", f"{limit}s", "--", "sleep", 9, status=124), 3) - limit
                for limit in TIME_LIMITS_S]
    peer = [median_time(lambda: subprocess.run(["timeout", str(limit), "sleep", "9"]), 3) - limit
            for limit in TIME_LIMITS_S]
    yield Row("`guard --time`, beyond limits of 0.02, 0.2 and 2 s", " / ".join(map(duration, ours)),
              "`timeout` " + " / ".join(map(duration, peer)))


def time_on_queue(size: int) -> list[float]:
    with Sandbox() as sandbox:
        sandbox.config.write_text("NUM_CPUS = 1\n")
        sandbox("run", "--detach", "--commands", sandbox.write("list", "echo started; sleep 600\n" * size))
        sandbox.write("table.csv", "sample,size\n" + "".join(f"s{number},{number}\n" for number in range(size)))
        sandbox.write("table.sub", "executable = /bin/echo\narguments = $(sample)\nqueue from table table.csv\n")
        eventually(lambda: sandbox("tail", "1.0", status=None).stdout)
        return [median_time(timer(sandbox, *lines), 3) for lines in ON_A_QUEUE]


def rows() -> Iterator[Row]:
    for part in on_lists, on_items, on_spools, on_output, time_limits:
        yield from part()
    for lines, times in zip(ON_A_QUEUE, zip(*map(time_on_queue, QUEUE_SIZES))):
        yield scaling(", then ".join(f"`{line}`" for line in lines), times)
