"""What the tests of both engines share: jobs that wait at a gate, and ways to look at them."""
from harness import eventually
from jobs import submit_file

# Notes each start, with its own and its guard's process id, then waits for the file `go`.
GATED = """#!/bin/sh
echo "$1 $$ $PPID" >> "$HERE/starts"
while [ ! -e "$HERE/go" ]; do sleep 0.02; done
"""


def submit(plimsoll, script, *lines, count=1):
    """Queues a script with these further lines of a submit file, and gives the cluster's number."""
    name = f"job{len(list(plimsoll.work.glob('job*.sub')))}"
    plimsoll.write(f"{name}.sh", script)
    head = [f"executable = {name}.sh", "arguments = $(Process)", f"environment = \"HERE='{plimsoll.work}'\"",
            "request_memory = 128", "log = log"]
    plimsoll.write(f"{name}.sub", "\n".join([*head, *lines, f"queue {count}\n"]))
    return submit_file(plimsoll, f"{name}.sub")


def queued(plimsoll, *attributes):
    return plimsoll("q", "-af", *attributes).stdout.splitlines()


def finished(plimsoll, *attributes, count=1):
    """Waits for `count` jobs to have left the queue, and gives their attributes, sorted."""
    def lines():
        return plimsoll("history", "-af", *attributes).stdout.splitlines()
    eventually(lambda: len(lines()) >= count, f"{count} jobs to finish")
    return sorted(lines())


def held(plimsoll, *attributes):
    return eventually(lambda: plimsoll("q", "-constraint", "JobStatus == 5", "-af", *attributes).stdout.strip(),
                      "a hold")


def starts(plimsoll, at_least=0):
    """The starts that GATED jobs have noted, as (process, job's pid, guard's pid)."""
    path = plimsoll.work / "starts"

    def lines():
        return path.read_text().splitlines() if path.exists() else []
    eventually(lambda: len(lines()) >= at_least, f"{at_least} starts")
    return [tuple(map(int, line.split())) for line in lines()]
