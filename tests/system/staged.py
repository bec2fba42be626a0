"""A job that does as its arguments say, so that a test, not the clock, decides what happens when.

    take:MB     hold that much more memory
    mark:NAME   append a line to the file NAME, and the job's own name to the file `order`
    wait:NAME   until the file NAME exists
    exit:CODE
"""
from harness import eventually
from jobs import events

SCRIPT = """#!/usr/bin/python3 -IS
import os, sys, time
held = []
for step in sys.argv[1:]:
    verb, _, word = step.partition(":")
    if verb == "take":
        held += [b"x" * (1 << 20) for _ in range(int(word))]
    elif verb == "mark":
        for name in (word, "order"):
            with open(name, "a") as marks:
                print(word, file=marks)
    elif verb == "wait":
        while not os.path.exists(word):
            time.sleep(0.005)
    else:
        sys.exit(int(word))
"""


class Pool:
    """A sandbox's pool, with staged jobs."""

    def __init__(self, sandbox):
        self.plimsoll, self.work = sandbox, sandbox.work
        sandbox.write("staged", SCRIPT)
        self.configure()

    def configure(self, *lines, **knobs):
        knobs = {"NUM_CPUS": 4, "MEMORY": 2048, **knobs}
        self.plimsoll.config.write_text("".join(f"{line}\n" for line in
                                                [*(f"{name} = {value}" for name, value in knobs.items()), *lines]))

    @staticmethod
    def describe(steps, *lines, queue="", **commands):
        commands = {"executable": "staged", "arguments": steps, "request_memory": 128, "log": "jobs.log", **commands}
        return "".join(f"{line}\n" for line in [*(f"{name} = {value}" for name, value in commands.items()
                                                  if value is not None), *lines, f"queue {queue}"])

    def submit(self, *args, **commands):
        """Returns the id of the first job."""
        return self.plimsoll("submit", "-terse", "-", input=self.describe(*args, **commands)).stdout.split()[0]

    def run(self, *args, status=0, **commands):
        return self.plimsoll("run", self.plimsoll.write("job.sub", self.describe(*args, **commands)), status=status)

    def values(self, who, *expressions, command="q"):
        """A line for each job, oldest first."""
        order = ["-forwards"] if command == "history" else []
        return self.plimsoll(command, who, *order, "-af", *expressions).stdout.splitlines()

    def reaches(self, who, constraint):
        return eventually(lambda: self.values(who, constraint)[:1] == ["true"], f"{who} to have {constraint}")

    def slot_reaches(self, job, activity):
        eventually(lambda: f"{job} {activity}" in self.plimsoll("status", "-af", "JobId", "Activity").stdout,
                   f"the slot of {job} to be {activity}")

    def result(self, job, *expressions):
        """Waits for the job to leave the queue."""
        return eventually(lambda: self.values(job, *expressions, command="history"), f"{job} to leave")[0]

    def open(self, *gates):
        for gate in gates:
            (self.work / gate).touch()

    def marks(self, name="order"):
        return (self.work / name).read_text().split() if (self.work / name).exists() else []

    def marked(self, name, times=1):
        eventually(lambda: len(self.marks(name)) >= times, f"the mark {name}")

    def events(self, job, log="jobs.log"):
        return events(self.plimsoll, job, log)
