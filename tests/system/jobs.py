"""Submitting jobs to a sandbox's pool and watching them, for the tests of the queue's commands."""
import json

from harness import eventually

IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5
LONG_S = 3600


def submit(plimsoll, *lines, count=1):
    """Queues jobs that sleep unless `lines` say otherwise, and gives their cluster."""
    plimsoll.write("job.sub", "\n".join(["executable = /bin/sleep", f"arguments = {LONG_S}", "request_memory = 128",
                                         *lines, f"queue {count}\n"]))
    return submit_file(plimsoll, "job.sub")


def submit_file(plimsoll, name):
    return int(plimsoll("submit", "-terse", name).stdout.partition(".")[0])


def ads(plimsoll, *who):
    """The ads of those jobs, in the queue or in history, by id."""
    found = {}
    for command in ("q", "history"):
        for line in plimsoll(command, *who, "-jsonl").stdout.splitlines():
            ad = json.loads(line)
            found[f"{ad['ClusterId']}.{ad['ProcId']}"] = ad
    return dict(sorted(found.items()))


def await_states(plimsoll, cluster, *states):
    """Waits until the jobs of a cluster are in those states, in order, and gives their ads."""
    def arrived():
        jobs = list(ads(plimsoll, cluster).values())
        return jobs if tuple(job["JobStatus"] for job in jobs) == states else None
    return eventually(arrived, f"cluster {cluster} to reach the states {states}")
