"""Random submits, commands, kills and I/O errors against a simple model of the queue.

    python3 tests/system/queue_model.py FIRST_SEED LAST_SEED [STEPS]

A cluster's jobs cannot end until the model opens its gate, and commands go only to clusters whose gate is shut. So how
each job must end does not depend on timing. Even seeds only kill processes, which must cost no job a second run; odd
seeds make I/O fail too, after which a job may be held or run again if its log says so. Two seeds in four also put a
fault, once, at every place in the program from which a write, sync or rename is reached.
"""
import collections
import contextlib
import ctypes
import errno
import mmap
import os
import random
import re
import signal
import sys
import time
from dataclasses import dataclass, field

from harness import Sandbox, build_peer, eventually
from processes import helpers, service_pid

CODES = [errno.ENOSPC, errno.EIO, errno.ENOTCONN]
DATA = "".join(f"{number}\n" for number in range(20000))

# job WORK NAME GATE KIND EXIT_CODE. It notes a file that is not whole in the ledger, as it does its own end.
JOB = """#!/bin/sh
note() { echo "$name $1" >>"$work/ledger"; }
work=$1 name=$2
if [ "$4" = checkpoint ]; then
    [ -e state ] || { cp "$work/data" state; exit 85; }
    cmp -s state "$work/data" || note torn
fi
while [ ! -e "$work/$3" ]; do sleep 0.03; done
if [ "$4" = transfer ] || [ "$4" = checkpoint ]; then
    cmp -s data "$work/data" || note torn
    cat data >"$name.result"
fi
echo "$name"
note end
exit "$5"
"""
TRANSFER = "should_transfer_files = YES\ntransfer_input_files = data\ntransfer_output_files = $(name).result\n"
KINDS = {
    "plain": "",
    "transfer": TRANSFER,
    "checkpoint": TRANSFER + "checkpoint_exit_code = 85\ntransfer_checkpoint_files = state\n",
}


class Plan(ctypes.Structure):
    """As in peers/faulty_io.c."""
    _fields_ = [*((name, ctypes.c_int64) for name in "code per_thousand only_call new_sites seed calls faults".split()),
                ("has_failed", ctypes.c_bool * (1 << 16))]


@dataclass
class Job:
    name: str
    exit_code: int
    held: bool = False
    removed: bool = False
    edition: str = "undefined"
    may_rerun: bool = False


@dataclass
class Cluster:
    tag: str
    kind: str
    jobs: list
    id: int = 0


@dataclass
class Dag:
    tag: str
    parents: dict
    failures: dict  # how many times each node fails before it would succeed; it has one retry
    id: int = 0
    runs: dict = field(default_factory=dict)

    def __post_init__(self):
        for node, parents in self.parents.items():
            can_run = all(self.runs[parent] > self.failures[parent] for parent in parents)
            self.runs[node] = min(self.failures[node] + 1, 2) if can_run else 0


class Model:
    def __init__(self, plimsoll, seed):
        self.plimsoll, self.work, self.chance = plimsoll, plimsoll.work, random.Random(seed)
        self.has_errors, self.was_off = seed % 2 == 1, False
        self.tries_every_site = seed % 4 >= 2
        self.clusters, self.dags, self.shut, self.story = [], [], [], []
        plimsoll.config.write_text("NUM_CPUS = 6\nMEMORY = 4096\n")
        for name, text in ("job", JOB), ("data", DATA), ("ledger", ""):
            plimsoll.write(name, text)
        path = plimsoll.base / "plan"
        path.write_bytes(bytes(Plan(seed=seed)))
        with open(path, "r+b") as file:
            self.plan = Plan.from_buffer(mmap.mmap(file.fileno(), 0))
        plimsoll.env.update(FAULTY_IO=str(path), LD_PRELOAD=str(build_peer("faulty_io", "-shared", "-fPIC")))
        plimsoll.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"

    def calm(self):
        self.plan.per_thousand = self.plan.only_call = self.plan.new_sites = 0

    def ask(self, *args, **options):
        done = self.plimsoll(*args, status=None, **options)
        self.story.append(f"{' '.join(map(str, args))} -> {done.returncode} {done.stderr.strip()}")
        assert done.returncode in (0, 1, 2), self.story[-1]
        return done

    def insist(self, *args):
        """A command that failed may or may not have acted, so it is given again in calm."""
        if self.ask(*args).returncode:
            self.calm()
            done = self.ask(*args)
            assert done.returncode == 0 or re.search("already|not held|not running|not found|find", done.stderr, re.I)

    def rows(self, constraint, *names):
        """A job that leaves the queue meanwhile may come twice."""
        self.calm()
        return [line.split() for command in ("q", "history")
                for line in self.plimsoll(command, "-constraint", constraint, "-af", *names).stdout.splitlines()]

    def find(self, tag):
        """The cluster of a submission that reported failure, which is queued whole or not at all; or 0."""
        self.calm()
        self.insist("status")
        found = {int(row[0]) for row in self.rows(f'Tag == "{tag}"', "ClusterId")}
        assert len(found) <= 1, f"{tag} was queued twice"
        return max(found, default=0)

    def describe(self, name, gate, kind, exit_code):
        return (f"name = {name}\nexecutable = job\narguments = {self.work} $(name) {gate} {kind} {exit_code}\n"
                f"output = $(name).out\nrequest_memory = 128\n{KINDS[kind]}")

    def submit(self):
        tag, kind = f"c{len(self.story)}", self.chance.choice(list(KINDS))
        jobs = [Job(f"{tag}_{proc}", self.chance.choice([0, 0, 3])) for proc in range(self.chance.randint(1, 5))]
        text = (self.describe(f"{tag}_$(Process)", tag, kind, "$(code)") + f'+Tag = "{tag}"\n' +
                f"log = {self.chance.choice(['shared', tag])}.log\n" + self.chance.choice(["", "max_idle = 1\n"]) +
                f"queue code in {' '.join(str(job.exit_code) for job in jobs)}\n")
        done = self.ask("submit", "-terse", self.plimsoll.write(f"{tag}.sub", text))
        cluster = Cluster(tag, kind, jobs, self.find(tag) if done.returncode else int(done.stdout.split(".")[0]))
        if cluster.id:
            self.clusters.append(cluster)
            self.shut.append(cluster)

    def submit_dag(self):
        tag = f"d{len(self.story)}"
        nodes = [f"{tag}_{number}" for number in range(self.chance.randint(2, 5))]
        dag = Dag(tag, {node: [other for other in nodes[:at] if self.chance.random() < 0.5]
                        for at, node in enumerate(nodes)},
                  {node: self.chance.choice([0, 0, 0, 1, 2]) for node in nodes})
        self.plimsoll.write(f"{tag}.sub", "fails = $(RETRY) < $(failures) ? 1 : 0\n" +
                            self.describe("$(JOB)", "$(gate)", "plain", "$INT(fails)") + "queue\n")
        lines = [f'SET_JOB_ATTR Tag = "{tag}"', "RETRY ALL_NODES 1", "ENV GET FAULTY_IO LD_PRELOAD"]
        gated = self.chance.choice(nodes)
        for node in nodes:
            lines += [f"JOB {node} {tag}.sub", *(f"PARENT {parent} CHILD {node}" for parent in dag.parents[node]),
                      f'VARS {node} failures="{dag.failures[node]}" gate="{tag if node == gated else "data"}"']
            lines += self.chance.choice([[], [f"SCRIPT PRE {node} /bin/true"],
                                         [f"SCRIPT POST {node} /usr/bin/test $RETURN = 0"]])
        done = self.ask("submit-dag", self.plimsoll.write(f"{tag}.dag", "\n".join(lines)).name)
        dag.id = self.find(tag) if done.returncode else int(re.search(r"cluster (\d+)", done.stdout)[1])
        if dag.id:
            self.dags.append(dag)
            self.shut.append(dag)

    def open_gate(self):
        if self.shut:
            (self.work / self.shut.pop(self.chance.randrange(len(self.shut))).tag).touch()

    def command(self):
        clusters = [each for each in self.shut if isinstance(each, Cluster)]
        if not clusters:
            return
        cluster = self.chance.choice(clusters)
        proc = self.chance.randrange(len(cluster.jobs))
        who, jobs = self.chance.choice([
            ([cluster.id], cluster.jobs), ([f"{cluster.id}.{proc}"], [cluster.jobs[proc]]),
            (["-constraint", f"ClusterId == {cluster.id} && ProcId >= {proc}"], cluster.jobs[proc:])])
        jobs = [job for job in jobs if not job.removed]
        verb, edition = self.chance.choice(["hold", "hold", "release", "release", "qedit", "rm"]), len(self.story)
        if not jobs:
            return
        self.insist(verb, *who, *(["Edition", edition] if verb == "qedit" else []))
        for job in jobs:
            job.held = verb == "hold" or (job.held and verb != "release")
            job.may_rerun |= job.held
            job.removed = verb == "rm"
            job.edition = str(edition) if verb == "qedit" else job.edition

    def disturb_dag(self):
        if not self.dags:
            return
        dag = self.chance.choice(self.dags)
        if self.chance.random() < 0.5:
            self.story.append(f"delete the files of {dag.tag}")
            for suffix in self.chance.sample(["nodes.log", "lock", "dagman.out"], 2):
                (self.work / f"{dag.tag}.dag.{suffix}").unlink(missing_ok=True)
        else:
            self.ask("hold", f"{dag.id}.0")
            self.insist("release", f"{dag.id}.0")

    def kill(self):
        with contextlib.suppress(OSError, ValueError):
            guards = helpers(self.plimsoll, "slot-guard") if self.has_errors else []
            victims = [service_pid(self.plimsoll)] * 3 + helpers(self.plimsoll, "log-writer") + guards[:1]
            victim = self.chance.choice(victims)
            self.story.append(f"kill {victim} of {victims}")
            with open(f"/proc/{victim}/cmdline", "rb") as command:
                if bytes(self.plimsoll.home) in command.read():
                    os.kill(victim, signal.SIGKILL)

    def turn_off(self):
        self.was_off = True
        self.insist("off", *self.chance.choice([[], ["-fast"]]))
        self.insist("status")

    def plan_faults(self):
        self.calm()
        self.plan.code = self.chance.choice(CODES * self.has_errors + [0])
        if self.chance.random() < 0.5:
            self.plan.only_call = self.plan.calls + self.chance.randint(1, 80)
        else:
            self.plan.per_thousand = self.chance.choice([10, 50, 1000] if self.plan.code else [3, 10])
        self.story.append(f"errno {self.plan.code}: {self.plan.per_thousand} in 1000, and call {self.plan.only_call}")

    def play(self, steps):
        moves = {self.submit: 8, self.submit_dag: 3, self.open_gate: 7, self.command: 10, self.disturb_dag: 3,
                 self.kill: 1, self.turn_off: 0.3, self.plan_faults: 10, self.calm: 2}
        self.plan.code = self.chance.choice(CODES) * self.has_errors
        for _ in range(steps):
            self.plan.new_sites = self.tries_every_site
            self.chance.choices(list(moves), list(moves.values()))[0]()
            self.check_results_are_whole()
        self.calm()

    def check_results_are_whole(self):
        for result in self.work.glob("*.result"):
            assert result.read_text() == DATA, f"{result.name} is not whole"

    def jobs(self):
        return [(cluster, proc, job) for cluster in self.clusters for proc, job in enumerate(cluster.jobs)]

    def is_empty(self):
        """Releases the jobs that an injected error has held, as their user would."""
        self.plan.new_sites = self.tries_every_site
        time.sleep(0.2 * self.tries_every_site)
        self.calm()
        held = self.plimsoll("q", "-hold", "-af", "HoldReasonCode", "HoldReason").stdout.splitlines()
        for reason in held:
            assert self.has_errors and any(os.strerror(code) in reason for code in CODES), reason
        if held:
            self.ask("release", "-all")
        return not self.plimsoll("q", "-af", "ClusterId").stdout

    def finish(self):
        while self.shut:
            self.open_gate()
        for cluster, proc, job in self.jobs():
            if job.held and not job.removed:
                assert self.rows(f"ClusterId == {cluster.id} && ProcId == {proc}", "JobStatus") in ([], [["5"]]), job
                self.insist("release", f"{cluster.id}.{proc}")
        eventually(self.is_empty, "the queue to empty")

    def read_logs(self):
        """Each job's event numbers, once all have come; every log must be nothing but whole events."""
        events = collections.defaultdict(list)
        for log in self.work.glob("*.log"):
            *whole, rest = log.read_text().split("...\n") if not log.name.endswith(".nodes.log") else [""]
            for event in whole:
                if re.fullmatch(r"03[56] \(\d+\.-01\.000\) [-\d]+ [:\d]+ Cluster [^(\n]+\n(\s.*\n)*", event):
                    continue
                parts = re.fullmatch(r"(\d{3}) \((\d+)\.(\d+)\.000\) [-\d]+ [:\d]+ [^(\n]+\n(\s.*\n)*", event)
                assert parts, f"{log.name} has a torn event: {event!r}"
                events[int(parts[2]), int(parts[3])].append(int(parts[1]))
        return all({5, 9} & set(numbers) for numbers in events.values()) and [events]

    def check_job(self, cluster, job, row, events, ends):
        if job.removed and not row:
            assert not events and not ends, "a job that never entered the queue has run"
            return
        assert row == (["3", job.edition] if job.removed else ["4", job.edition, str(job.exit_code)])
        course = "".join({0: "s", 5: "t", 9: "a", 12: "h", 13: "r"}.get(number, "") for number in events)
        assert re.fullmatch("s(h?r)?(hr)*h?a" if job.removed else "s(h?r)?(hr)*t", course)
        may_rerun = job.may_rerun or self.has_errors or self.was_off
        assert (not job.removed) <= ends <= 1 + may_rerun * sum(number in (4, 7, 12) for number in events)
        if not job.removed:
            assert self.plimsoll.read(f"{job.name}.out").split()[-1:] == [job.name]
            assert (self.work / f"{job.name}.result").exists() == (cluster.kind != "plain")

    def check_dag(self, dag, ends):
        succeeds = all(dag.runs[node] > dag.failures[node] for node in dag.runs)
        assert self.rows(f"ClusterId == {dag.id}", "ExitCode") == [[str(int(not succeeds))]]
        submitted = collections.Counter(node for node, in self.rows(f"DAGManJobId == {dag.id}", "DAGNodeName"))
        assert submitted == +collections.Counter(dag.runs)
        assert self.has_errors or self.was_off or all(ends[node] == runs for node, runs in dag.runs.items())
        rescues = sorted(self.work.glob(f"{dag.tag}.dag.rescue???"))
        done = [node for node in dag.runs if dag.runs[node] > dag.failures[node]]
        assert not rescues if succeeds else re.findall(r"^DONE (\S+)", rescues[-1].read_text(), re.M) == done

    def check(self):
        ledger = [line.split() for line in self.plimsoll.read("ledger").splitlines()]
        assert not [name for name, what in ledger if what == "torn"], "a job was given a file that is not whole"
        ends = collections.Counter(name for name, _ in ledger)
        rows = collections.defaultdict(list)
        for cluster, proc, status, edition, code in self.rows("true", "ClusterId", "ProcId", "JobStatus", "Edition",
                                                              "ExitCode"):
            rows[int(cluster), int(proc)] += [status, edition] + [code] * (status == "4")
        logged = [(cluster.id, proc) for cluster, proc, _ in self.jobs() if (cluster.id, proc) in rows]
        events, = eventually(lambda: (found := self.read_logs()) and set(logged) <= set(found[0]) and found, "the logs")
        for cluster, proc, job in self.jobs():
            key = cluster.id, proc
            self.story.append(f"check {key}: {job} is {rows[key]}, with {events[key]} and {ends[job.name]} ends")
            self.check_job(cluster, job, rows[key], events[key], ends[job.name])
            self.story.pop()
        for dag in self.dags:
            self.story.append(f"check {dag}")
            self.check_dag(dag, ends)
        self.check_results_are_whole()


def try_seed(seed, steps):
    """Returns how many faults were injected."""
    with Sandbox() as plimsoll:
        model = Model(plimsoll, seed)
        try:
            model.play(steps)
            model.finish()
            model.check()
        except AssertionError:
            model.calm()
            print(f"seed {seed}:", *model.story, plimsoll("q", "-nobatch", status=None).stdout, sep="\n  ")
            if "PLIMSOLL_TEST_KEEP" in os.environ:
                os.system(f"cp -a {plimsoll.base} $PLIMSOLL_TEST_KEEP/seed-{seed}")
            raise
        return model.plan.faults


if __name__ == "__main__":
    first, last, steps = [*map(int, sys.argv[1:]), 80][:3]
    for each in range(first, last + 1):
        print(f"seed {each}: passed, with {try_seed(each, steps)} faults", flush=True)
