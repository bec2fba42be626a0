"""What a sandbox's pool holds of the machine, watched over a long run for anything that only grows."""
import contextlib
import os
import re
import sqlite3
import time
from collections import defaultdict
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

from harness import PATIENCE_S
from processes import helpers

CGROUPS = Path("/sys/fs/cgroup")
MAX_GUARDS = 48  # each queued job may be a DAG with a guard, and a dead guard's folder stays until the next commit
MAX_JOURNAL_BYTES, MAX_WAL_BYTES = 1 << 20, 16 << 20
STORE_BASE_BYTES, STORE_BYTES_PER_JOB = 1 << 20, 4 << 10

# Caches fill during a process's first minutes, so only one that is watched for longer is judged by its trend.
WARM_UP_S = 120
MAX_GROWTH = {"KiB": 256, "descriptors": 4}

# A guard keeps the /proc files of its latest job open, so their number goes up and down with that job's processes.
CEILING = {"KiB": 32 << 10, "descriptors": 64, "descriptors of a job": 32}
HELPERS = ("pool-keeper", "log-writer")


def read_proc(pid, name):
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""


def usage_of(pid):
    """Empty for a process that has ended."""
    with suppress(OSError):
        if anonymous := re.search(r"RssAnon:\s*(\d+)", read_proc(pid, "status")):
            files = [os.readlink(fd) for fd in os.scandir(f"/proc/{pid}/fd")]
            of_job = sum(bool(re.match(r"/proc/\d", file)) for file in files)
            return {"KiB": int(anonymous[1]), "descriptors": len(files) - of_job, "descriptors of a job": of_job}
    return {}


def size_of(path):
    with suppress(FileNotFoundError):
        return path.stat().st_size
    return 0


class Footprint:
    def __init__(self, sandbox, fault):
        self.plimsoll, self.home, self.fault = sandbox, sandbox.home, fault
        self.cgroups, self.exceeded = set(), set()
        self.series = defaultdict(list)  # (role, pid, unit): [(time, amount)]

    def processes(self):
        """The arguments of the service, the guards and the jobs, all of which name the sandbox somewhere."""
        base = f"{self.plimsoll.base}/"
        return {int(pid): read_proc(pid, "cmdline").split("\0") for pid in os.listdir("/proc")
                if pid.isdigit() and base in read_proc(pid, "cmdline") + read_proc(pid, "environ")}

    def guards(self):
        """Not the copies of themselves that they fork to become jobs."""
        found = {pid for pid, args in self.processes().items() if args[1:3] == ["slot-guard", str(self.home)]}
        parents = {pid: re.search(r"PPid:\s*(\d+)", read_proc(pid, "status")) for pid in found}
        return sorted(pid for pid, parent in parents.items() if parent and int(parent[1]) not in found)

    def note_cgroups(self, text):
        """Takes what a job read in /proc/self/cgroup."""
        self.cgroups.update(re.findall(r":/(\S*plimsoll-[0-9a-f]+)", text))

    def existing_cgroups(self):
        roots = [CGROUPS, *CGROUPS.glob("*/")]
        self.cgroups = {name for name in self.cgroups if any((root / name).exists() for root in roots)}
        return sorted(self.cgroups)

    def limit(self, what, amount, most):
        if amount > most and what not in self.exceeded:
            self.exceeded.add(what)
            self.fault(f"{what}: {amount}, which is over {most}")

    def sample(self, calm):
        service = int((self.home / "pool.pid").read_text())
        guards = self.guards()
        others = [(role, pid) for role in HELPERS for pid in helpers(self.plimsoll, role)]
        self.limit("keepers and writers", len(others), 4 * len(HELPERS))
        for role, pid in [("service", service), *others, *(("guard", pid) for pid in guards)]:
            for unit, amount in usage_of(pid).items():
                self.limit(f"{unit} of a {role}", amount, CEILING[unit])
                if calm and unit in MAX_GROWTH:
                    self.series[role, pid, unit].append((time.monotonic(), amount))
        self.limit("guards", len(guards), MAX_GUARDS)
        self.limit("cgroups", len(self.existing_cgroups()), MAX_GUARDS)
        for folder in ("guards", "live", "execute"):
            self.limit(f"entries in {folder}", len(list(self.home.glob(f"{folder}/*"))), MAX_GUARDS)
        self.limit("bytes of a journal", max(map(size_of, self.home.glob("guards/*/journal")), default=0),
                   MAX_JOURNAL_BYTES)
        self.limit("bytes of the write-ahead log", size_of(self.home / "pool.db-wal"), MAX_WAL_BYTES)

    def check_trends(self):
        for (role, pid, unit), samples in self.series.items():
            amounts = [amount for when, amount in samples if when > samples[0][0] + WARM_UP_S]
            if (third := len(amounts) // 3) >= 10:
                early, late = median(amounts[:third]), median(amounts[-third:])
                print(f"{role} {pid}, over {samples[-1][0] - samples[0][0]:.0f} s: {early:.0f} to {late:.0f} {unit}")
                self.limit(f"growth in {unit} of {role} {pid}", late - early, MAX_GROWTH[unit])

    def await_none(self, what, find):
        deadline = time.monotonic() + PATIENCE_S
        while (found := find()) and time.monotonic() < deadline:
            time.sleep(0.05)
        if found:
            self.fault(f"{what} left over: {found}")

    def store_bytes(self):
        """Its pages, without the room that the file keeps in reserve for a full disk."""
        with contextlib.closing(sqlite3.connect(f"file:{self.home}/pool.db?mode=ro", uri=True)) as store:
            return store.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[0]

    def check_idle(self, max_history):
        """For a pool whose queue is empty."""
        self.check_trends()
        self.await_none("history", lambda: self.plimsoll("history", "-af", "ProcId").stdout.split()[max_history:])
        self.await_none("scratch folders", lambda: list(self.home.glob("execute/*")))
        self.await_none("jobs' processes", lambda: [args for args in self.processes().values()
                                                    if not {"serve", "slot-guard", *HELPERS} & set(args[1:2])])
        self.limit("bytes of the store", self.store_bytes(), STORE_BASE_BYTES + max_history * STORE_BYTES_PER_JOB)

    def check_stopped(self):
        self.await_none("processes", self.processes)
        self.await_none("cgroups", self.existing_cgroups)
        self.await_none("files", lambda: list(self.home.glob("*/*")))
        with closing(sqlite3.connect(self.home / "pool.db")) as store:
            def one(query):
                return store.execute(query).fetchone()[0]

            print(f"store: {size_of(self.home / 'pool.db')} bytes for {one('SELECT count(*) FROM history')} jobs")
            for table in ("jobs", "pending"):
                self.limit(f"rows in {table}", one(f"SELECT count(*) FROM {table}"), 0)
            waiting = [path for path, in store.execute("SELECT path FROM outbox") if Path(path).parent.exists()]
            self.limit("rows in outbox for logs that can be written", len(waiting), 0)
            for table, key in (("clusters", "id"), ("tallies", "cluster")):
                self.limit(f"rows in {table} that no job needs",
                           one(f"SELECT count(*) FROM {table} WHERE {key} NOT IN (SELECT id >> 32 FROM history)"), 0)
            if (damage := one("PRAGMA integrity_check")) != "ok":
                self.fault(f"the store is damaged: {damage}")
