"""Mixed jobs under random interference, each checked as it leaves the queue. tests/soak runs this for any time."""
import json
import os
import random
import re
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from footprint import HELPERS, Footprint
from harness import PATIENCE_S, eventually
from processes import crash_service, helpers, is_alive, service_pid
from staged import Pool

MAX_HISTORY, MAX_QUEUED = 300, 24
CALM = (0.2, 0.8)  # nothing is killed in this part of the run, so that a slow leak has time to show
REMOVED, COMPLETED, HELD = 3, 4, 5
BY_USER, NO_INPUT, OVER_MEMORY = 1, 13, 34
ENDINGS = {5: COMPLETED, 9: REMOVED}
ATTRIBUTES = ("ClusterId,ProcId,JobStatus,HoldReasonCode,HoldReason,ExitCode,ExitSignal,"
              "NumJobStarts,RequestMemory,Edited")

SCRIPT = """#!/bin/sh
# FOLDER NAME: notes the run and its cgroups, then does as the folder's `body` says.
echo run $(cat /proc/self/cgroup) >>"$1/runs.$2"
. "$1/body"
echo "$2"
"""
DAG = """JOB a job.sub
JOB b job.sub
JOB c job.sub
JOB d job.sub
PARENT a CHILD b c
PARENT b c CHILD d
"""


@dataclass(frozen=True)
class Kind:
    weight: int
    body: str
    commands: dict = field(default_factory=dict)
    ending: dict = field(default_factory=lambda: {"ExitCode": 0})  # of a job that completes
    hold: int = BY_USER  # the other hold code that it may meet
    result: str = "out"  # where a job that succeeds leaves its name


KINDS = {
    "short": Kind(12, ""),
    "long": Kind(2, "sleep 2"),
    "failing": Kind(2, "exit 7", ending={"ExitCode": 7}),
    "crashing": Kind(1, "kill -USR1 $$", ending={"ExitSignal": signal.SIGUSR1}),
    "overrunning": Kind(1, "$1/../hog 150 600 & [ $(memory) -lt 256 ] && wait",
                        ending={"ExitCode": 0, "RequestMemory": 256}, hold=OVER_MEMORY),
    "growing": Kind(1, "$1/../hog 150 0.3 || exit", {"retry_request_memory": 256}),
    "forking": Kind(2, "setsid sleep 9999 & $1/../hog --variant cow --workers 4 40 0.2 || exit"),
    "transferring": Kind(3, 'mkdir -p deep/er && cp job.sub deep/er && echo "$2" >result || exit',
                         {"should_transfer_files": "YES", "transfer_input_files": "job.sub",
                          "transfer_output_files": "result", "transfer_output_remaps": '"result = back.$(name)"'},
                         result="back"),
    "unstartable": Kind(1, "", {"should_transfer_files": "YES", "transfer_input_files": "absent",
                                "skip_filechecks": "true"}, ending={"JobStatus": REMOVED}, hold=NO_INPUT),
    "dag": Kind(1, "", {"arguments": "$(folder) $(JOB)", "name": "$(JOB)"}),
}
MEMORY = 'memory() { sed -n "s/^Memory = //p" "$_CONDOR_MACHINE_AD"; }'


@dataclass
class Job:
    kind: str
    folder: Path
    may_restart: bool = False
    may_be_removed: bool = False
    edit: int = None


def job_id(ad):
    return f"{ad['ClusterId']}.{ad['ProcId']}"


class Soak:
    def __init__(self, sandbox, seed):
        self.plimsoll, self.pool, self.random = sandbox, Pool(sandbox), random.Random(seed)
        self.footprint = Footprint(sandbox, self.fault)
        self.jobs, self.faults, self.counts = {}, [], Counter()
        sandbox.add_hog()
        self.script = sandbox.write("job", SCRIPT)
        self.configure()

    def run(self, seconds, rate):
        """Returns the faults, each of which was printed when it was found."""
        gentle = {self.submit: 12, self.hold: 2, self.vacate: 1, self.edit: 2, self.remove: 1, self.reconfig: 1}
        rough = {**gentle, self.kill_service: 1, self.kill_guard: 1, self.kill_helper: 1}
        began = time.monotonic()
        while (part := (time.monotonic() - began) / seconds) < 1:
            calm = CALM[0] < part < CALM[1]
            actions = gentle if calm else rough
            action, = self.random.choices(list(actions), actions.values())
            self.counts[action.__name__] += 1
            action()
            if self.random.random() < 0.25:
                self.tend()
                self.footprint.sample(calm)
            time.sleep(self.random.expovariate(rate))
        self.drain()
        self.footprint.check_idle(MAX_HISTORY)
        self.plimsoll("off")
        self.footprint.check_stopped()
        print(", ".join(f"{name} {count}" for name, count in sorted(self.counts.items())))
        return self.faults

    def fault(self, text):
        print(f"{time.strftime('%T')} fault: {text}", flush=True)
        self.faults.append(text)

    def configure(self):
        pick = self.random.choice
        self.pool.configure(
            pick(["", "SYSTEM_PERIODIC_HOLD = time() - QDate > 86400", "SYSTEM_PERIODIC_REMOVE = MemoryUsage > 900"]),
            NUM_CPUS=pick([3, 4]), MEMORY=pick([768, 1024]), GROW_IN_PLACE=pick(["true", "false"]),
            PLIMSOLL_METER=pick(["auto", "procfs"]), PLIMSOLL_GROW_WAIT=1, PLIMSOLL_MAX_HISTORY=MAX_HISTORY)

    def submit(self):
        if len(self.jobs) >= MAX_QUEUED:
            return
        name, = self.random.choices(list(KINDS), [kind.weight for kind in KINDS.values()])
        kind, folder = KINDS[name], self.plimsoll.work / f"{name}.{self.counts['submit']}"
        count = self.random.randint(1, 8) if name == "short" else 1
        commands = {"executable": self.script, "folder": folder, "name": "$(Process)", "output": "out.$(name)",
                    "error": "err.$(name)", **kind.commands}
        self.plimsoll.write(folder / "body", f"{MEMORY}\n{kind.body}\n")
        self.plimsoll.write(folder / "job.sub", self.pool.describe("$(folder) $(name)", queue=count, **commands))
        if name == "dag":
            self.plimsoll.write(folder / "flow.dag", DAG)
        said = self.plimsoll(*(["submit-dag", "flow.dag"] if name == "dag" else ["submit", "job.sub"]), cwd=folder)
        cluster = re.search(r"submitted to cluster (\d+)", said.stdout)[1]
        self.jobs.update({f"{cluster}.{proc}": Job(name, folder, name == "growing") for proc in range(count)})

    def act_on_any(self, command, *args):
        """Returns the job, unless it turned out to be past such a command. The oldest are the ones that run."""
        if not self.jobs:
            return None
        who = self.random.choice(list(self.jobs)[:self.random.choice([4, MAX_QUEUED])])
        done = self.plimsoll(command, who, *args, status=None)
        if done.returncode not in (0, 1):
            self.fault(f"{command} {who} exits with {done.returncode}: {done.stderr}")
        return self.jobs[who] if done.returncode == 0 else None

    def hold(self):
        if job := self.act_on_any("hold"):
            job.may_restart = True

    def vacate(self):
        if job := self.act_on_any("vacate-job"):
            job.may_restart = True

    def edit(self):
        if job := self.act_on_any("qedit", "Edited", self.counts["edit"]):
            job.edit = self.counts["edit"]

    def remove(self):
        if job := self.act_on_any("rm"):
            job.may_be_removed = True

    def reconfig(self):
        self.configure()
        self.plimsoll("reconfig")

    def kill_service(self):
        self.plimsoll("status")
        crash_service(self.plimsoll)
        if self.random.random() < 0.5:
            eventually(lambda: is_alive(service_pid(self.plimsoll)) or not helpers(self.plimsoll, "pool-keeper"),
                       "the service to come back by itself")

    def kill_helper(self):
        for pid in helpers(self.plimsoll, self.random.choice(HELPERS)):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def kill_guard(self):
        if guards := self.footprint.guards():
            with suppress(ProcessLookupError):
                os.kill(self.random.choice(guards), signal.SIGKILL)
            for job in self.jobs.values():
                job.may_restart = True

    def ads(self, command, *args):
        return json.loads(self.plimsoll(command, *args, "-json", "-attributes", ATTRIBUTES).stdout or "[]")

    def tend(self):
        """Does what a user would for held jobs, and checks those that have left."""
        self.plimsoll("status")
        queued = {job_id(ad): ad for ad in self.ads("q")}
        for who, ad in queued.items():
            if ad["JobStatus"] == HELD:
                self.mend(who, ad)
        gone = [who for who in self.jobs if who not in queued]
        history = {job_id(ad): ad for ad in self.ads("history", *gone)} if gone else {}
        for who in gone:
            self.retire(who, history.get(who))

    def mend(self, who, ad):
        job, code = self.jobs.get(who), ad["HoldReasonCode"]
        if code != BY_USER and (not job or code != KINDS[job.kind].hold):
            self.fault(f"{who} ({job}) is held with code {code}: {ad['HoldReason']}")
        if code == BY_USER:
            self.plimsoll("release", who)
        elif code == OVER_MEMORY and job:
            job.may_restart = True
            self.plimsoll("release", who, "--memory", 256)
        else:
            self.plimsoll("rm", who)
            if job:
                job.may_be_removed = True

    def retire(self, who, ad):
        job = self.jobs.pop(who)
        self.counts[f"{job.kind} jobs"] += 1
        for runs in job.folder.glob("runs.*"):
            self.footprint.note_cgroups(runs.read_text())
        wrongs = list(self.wrongs(who, job, ad)) if ad else ["it is in neither the queue nor the history"]
        if wrongs:
            logs = "".join(log.read_text() for log in job.folder.glob("*.log"))
            self.fault(f"{who} ({job}): {'; '.join(wrongs)}\n{ad}\n{logs}")
        if all(other.folder != job.folder for other in self.jobs.values()):
            shutil.rmtree(job.folder, ignore_errors=True)

    def wrongs(self, who, job, ad):
        kind, is_dag = KINDS[job.kind], job.kind == "dag"
        log = job.folder / ("flow.dag.dagman.log" if is_dag else "jobs.log")
        eventually(log.exists, f"{log} to be made")
        self.plimsoll("wait", "-wait", int(PATIENCE_S / 2), log, who, status=None)
        events = self.pool.events(who, log)
        endings = [ENDINGS[event] for event in events if event in ENDINGS]
        if events.count(0) != 1 or events[0] != 0 or endings != [ad["JobStatus"]] or events[-1] not in ENDINGS:
            yield f"its events are {events}"
        if ad.get("Edited") != job.edit:
            yield "its last edit was lost"
        if ad["JobStatus"] == REMOVED:
            if not job.may_be_removed:
                yield "nobody removed it"
        elif any(ad.get(name) != value for name, value in kind.ending.items()):
            yield f"it should have ended with {kind.ending}"
        else:
            for name in "abcd" if is_dag else [str(ad["ProcId"])]:
                yield from self.wrong_work(job, name, ad)

    @staticmethod
    def wrong_work(job, name, ad):
        def lines(prefix):
            path = job.folder / f"{prefix}.{name}"
            return path.read_text().splitlines() if path.exists() else []

        runs = len(lines("runs"))
        if runs != 1 and not (runs and job.may_restart):
            yield f"{name} ran {runs} times"
        if ad.get("ExitCode") == 0 and lines(KINDS[job.kind].result) != [name]:
            yield f"{name} left {lines(KINDS[job.kind].result)} as its result"

    def drain(self):
        deadline = time.monotonic() + PATIENCE_S
        while self.jobs or self.ads("q"):
            if time.monotonic() > deadline:
                self.fault(f"jobs are stuck: {self.ads('q')}")
                self.plimsoll("rm", "-all")
                return
            self.tend()
            time.sleep(0.1)
