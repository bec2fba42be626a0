"""Submitting jobs to a sandbox's pool and watching them, through the queue's commands and the event log."""
import json
import re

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


def events(plimsoll, job=None, log="log"):
    """The numbers of the events of one job, or of all, but for those that only report usage."""
    found = re.findall(r"^(\d{3}) \((\d+)\.(\d+)\.000\)", plimsoll.read(log), re.M)
    return [int(number) for number, cluster, proc in found
            if number != "006" and job in (None, f"{int(cluster)}.{int(proc)}")]
