"""Plays tests/scenarios on either kind of pool, with nothing left to timing.

The hog is put behind a gate: it holds its memory until the test opens that, whatever seconds it was given.
"""
import shutil
from collections import namedtuple

from harness import TESTS, build_hog, eventually
from jobs import COMPLETED, HELD, LONG_S, REMOVED, RUNNING

SCENARIOS = TESTS / "scenarios"
GATED_HOG = """\
#!/bin/sh
{work}/real-hog "$1" {seconds} &
until [ -e {work}/gate ]; do sleep 0.05; done
kill $!
"""
Job = namedtuple("Job", "id status code subcode exit_code request usage starts arguments reason")
ATTRIBUTES = ["JobStatus", "HoldReasonCode", "HoldReasonSubCode", "ExitCode", "RequestMemory", "MemoryUsage",
              "NumJobStarts", "Args ?: Arguments", "JobStatus == 5 ? HoldReason : RemoveReason"]


def config_text(scenario, *names):
    """fast.conf and then the named configs."""
    paths = [SCENARIOS / "fast.conf", *(SCENARIOS / scenario / name for name in names)]
    return "".join(path.read_text() for path in paths)


def parse_field(text):
    return None if text == "undefined" else int(text) if text.isdigit() else text


class Stage:
    """A scenario's files in `work`. `run(TOOL, ARG...)` runs plimsoll's TOOL, or HTCondor's."""

    def __init__(self, scenario, work, run):
        self.work, self.run = work, run
        for source in (SCENARIOS / scenario).iterdir():
            shutil.copy(source, work)
        shutil.copy(build_hog(), work / "real-hog")
        (work / "hog").write_text(GATED_HOG.format(work=work, seconds=LONG_S))
        (work / "hog").chmod(0o755)

    def submit(self, *names):
        for name in names:
            self.run("submit", name)

    def jobs(self):
        found = {}
        for tool in ("q", "history"):
            for line in self.run(tool, "-af:jt", *ATTRIBUTES).stdout.splitlines():
                job = Job(*map(parse_field, line.split("\t")))
                found[job.id] = job
        return sorted(found.values())

    def wait(self, *statuses):
        """Until the jobs are in these states, and each that runs has been seen with all its memory."""
        def is_there(job, status):
            return job.status == status and (status != RUNNING or (job.usage or 0) >= int(job.arguments.split()[0]))

        def arrived():
            jobs = self.jobs()
            return len(jobs) == len(statuses) and all(map(is_there, jobs, statuses)) and jobs
        return eventually(arrived, f"the states {statuses} in {self.work}")

    def finish(self, *statuses):
        """Lets the jobs that are to complete do so, once all the others have been stopped."""
        self.wait(*(RUNNING if status == COMPLETED else status for status in statuses))
        (self.work / "gate").touch()
        return self.wait(*statuses)


def fate(job):
    """A job's end, in the terms that HTCondor and plimsoll must agree on."""
    return {COMPLETED: f"exit {job.exit_code}", HELD: f"held {job.code}/{job.subcode}", REMOVED: "removed"}[job.status]
