"""Everyday commands, at three sizes

Lists of 1, 100 and 1,000 commands that each print a line, beside `parallel -k`; the pool is already running, which
favours us. The other commands run with 1, 1,000 and 10,000 jobs in the queue, one of them running. A row misses its
target if ten times the input takes over twelve times as long.
"""
from typing import Callable, Iterator, Sequence

from harness import Sandbox, eventually
from measure import Row, command_time, duration, median_time

LIST_SIZES = (1, 100, 1000)
QUEUE_SIZES = (1, 1000, 10000)
ON_A_QUEUE = [["top"], ["tail 1.0"], ["prio +1 -all"], ["suspend 1.0", "continue 1.0"], ["run --detach -- true"],
              ["run --detach --after 1 -- true"]]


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


def time_on_queue(size: int) -> list[float]:
    with Sandbox() as sandbox:
        sandbox.config.write_text("NUM_CPUS = 1\n")
        sandbox("run", "--detach", "--commands", sandbox.write("list", "echo started; sleep 600\n" * size))
        eventually(lambda: sandbox("tail", "1.0", status=None).stdout)
        return [median_time(timer(sandbox, *lines), 3) for lines in ON_A_QUEUE]


def rows() -> Iterator[Row]:
    yield from on_lists()
    for lines, times in zip(ON_A_QUEUE, zip(*map(time_on_queue, QUEUE_SIZES))):
        yield scaling(", then ".join(f"`{line}`" for line in lines), times)
