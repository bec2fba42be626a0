"""What the meters count. A job that must be stopped waits for that, so no test depends on speed."""
import ctypes
import os
import re
import shutil
import struct
import subprocess
import sys
import textwrap

import pytest

from guarding import meters, overshoot
from harness import PATIENCE_S, PLIMSOLL, eventually
from processes import is_alive

each_meter = pytest.mark.parametrize("meter", meters())

LIMIT = 64
GUILTY = "single,threads,thp,steady,tree,daemon,populate,memfd,cow-write"
INNOCENT = "cow,vfork,file,far-idle,far-busy,many-idle"

PRELUDE = """\
import ctypes, mmap, os, sys, threading, time
MB = 1 << 20
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p

def fill(memory, megabytes):
    for offset in range(0, megabytes * MB, 4096):
        memory[offset] = 1
    return memory

def private(megabytes):
    return fill(mmap.mmap(-1, megabytes * MB, mmap.MAP_PRIVATE), megabytes)

def shared(megabytes, fd=-1):
    if fd >= 0:
        os.ftruncate(fd, megabytes * MB)
    return fill(mmap.mmap(fd, megabytes * MB), megabytes)

def write(fd, megabytes):
    for _ in range(megabytes):
        os.write(fd, bytes(MB))

def hold():
    until = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < until:
        time.sleep(0.02)

def in_children(count, work):
    for _ in range(count):
        if os.fork() == 0:
            kept = work()
            hold()
            os._exit(0)
    for _ in range(count):
        os.wait()
"""

SYSV = """
    segment = libc.shmget(0, {0} * MB, 0o600)
    open("segment", "w").write(str(segment))
    for part in range({0} // 8):
        address = libc.shmat(segment, None, 0)
        ctypes.memset(address + part * 8 * MB, 1, 8 * MB)
        libc.shmdt(ctypes.c_void_p(address))
"""

OVER = {
    "a file in /dev/shm": "write(os.open(os.environ['SHM'], os.O_WRONLY | os.O_CREAT), 80)",
    "a detached SysV segment": SYSV.format(80),
    "a memfd and a heap": "write(os.memfd_create('m'), 36); kept = private(36)",
    "a memfd and a shared mapping": "write(os.memfd_create('m'), 36); kept = shared(36)",
    "shared mappings in several processes": "in_children(4, lambda: shared(20))",
    "threads that outlive the first": """
    threading.Thread(target=lambda: (time.sleep(0.05), private(80), hold())).start()
    libc.syscall({"x86_64": 60, "aarch64": 93}[os.uname().machine], 0)
    """,
    "the children of one thread of many": """
    for _ in range(20):
        threading.Thread(target=hold).start()
    threading.Thread(target=lambda: in_children(2, lambda: private(40))).start()
    """,
}

UNDER = {
    "a mapped memfd": "kept = shared(44, os.memfd_create('m'))",
    "a mapped file in /dev/shm": "kept = shared(44, os.open(os.environ['SHM'], os.O_RDWR | os.O_CREAT))",
    "an attached SysV segment": SYSV.format(40) + "    ctypes.memset(libc.shmat(segment, None, 0), 1, 40 * MB)",
    "a mapping that children share": "kept = shared(40); in_children(3, lambda: fill(kept, 40))",
    "memfds one after another": "for _ in range(5): fd = os.memfd_create('m'); write(fd, 40); os.close(fd)",
    "a file written to disk": "write(os.open(os.environ['DISK'], os.O_WRONLY | os.O_TMPFILE), 100)",
}


@pytest.fixture
def python(plimsoll):
    """Runs Python code under the guard, and gives the guard's messages."""
    shm = f"/dev/shm/{plimsoll.base.name}"
    plimsoll.env.update(SHM=shm, DISK="/var/tmp")

    def run(meter, code, status, **options):
        job = plimsoll.write("job.py", f"{PRELUDE}\n{textwrap.dedent(code)}\nhold()\n")
        return plimsoll("guard", "-v", "--meter", meter, "--memory", LIMIT, sys.executable, "-S", job,
                        PATIENCE_S if status else 0.2, status=status, **options).stderr

    yield run
    subprocess.run(["sh", "-c", 'rm -f "$0"*; test ! -s segment || ipcrm -m "$(cat segment)"', shm], cwd=plimsoll.work)


def peak_mb(messages):
    return int(re.search(r"peak memory (\d+) MB", messages)[1])


def fates(plimsoll, meter, variants, *options):
    results = overshoot([PLIMSOLL, "guard", "--meter", meter, "--memory", LIMIT, "--"], "--limit", LIMIT, "--runs", 1,
                        "--jitter", 0, "--variant", variants, *options, env=plimsoll.env)
    return {name: "right" if result["ok"] else result["samples"] for name, result in results.items()}


@each_meter
def test_hogs_are_killed(plimsoll, meter):
    assert fates(plimsoll, meter, GUILTY, "--seconds", 100) == dict.fromkeys(GUILTY.split(","), "right")


@each_meter
def test_a_hog_that_wakes_near_its_limit_is_killed(plimsoll, meter):
    plimsoll("guard", "--meter", meter, "--memory", LIMIT, plimsoll.add_hog(), "--park", "60,0.2", 80, 600, status=137)


@each_meter
def test_innocents_are_spared(plimsoll, meter):
    assert fates(plimsoll, meter, INNOCENT, "--seconds", 0.1) == dict.fromkeys(INNOCENT.split(","), "right")
    plimsoll("guard", "--meter", meter, "--memory", LIMIT, plimsoll.add_hog(), "--hold", "spin", LIMIT - 2, 0.1)


@each_meter
@pytest.mark.parametrize("case", OVER)
def test_memory_that_counts(python, meter, case):
    assert f"over its limit of {LIMIT} MB" in python(meter, OVER[case], status=137)


@each_meter
@pytest.mark.parametrize("case", UNDER)
def test_memory_that_counts_once_or_never(python, meter, case):
    assert peak_mb(python(meter, UNDER[case], status=0)) <= LIMIT


@each_meter
def test_an_old_file_in_shared_memory_is_not_the_jobs(plimsoll, python, meter):
    subprocess.run(["fallocate", "-l", "100M", plimsoll.env["SHM"]], check=True)
    code = "kept = open(os.environ['SHM'], 'r+'); write(os.memfd_create('m'), 8)"
    assert peak_mb(python(meter, code, status=0)) < 32


@each_meter
@pytest.mark.parametrize("words, least, most", [
    (["1"], 1, 2),
    (["24"], 23, 27),
    (["--variant", "cow", "40", "0.2"], 39, 44),
    (["--variant", "file", "100"], 1, 10),
])
def test_the_peak_is_the_jobs_own_however_short_it_is(plimsoll, meter, words, least, most):
    plimsoll.env["TMPDIR"] = "/var/tmp"
    assert least <= peak_mb(plimsoll("guard", "-v", "--meter", meter, plimsoll.add_hog(), *words).stderr) <= most


@pytest.fixture
def unprivileged(plimsoll):
    """Options that run the guard as an ordinary user, to whom a process can hide its maps."""
    if os.getuid():
        return {}
    plimsoll.work.chmod(0o777)
    return {"user": 65534, "group": 65534, "extra_groups": [], "executable": shutil.copy(PLIMSOLL, plimsoll.work)}


def test_hidden_maps_spare_a_sharer_but_not_a_grower(python, unprivileged):
    hide = "libc.prctl(4, 0, 0, 0, 0); "  # PR_SET_DUMPABLE: this refuses kcmp too
    python("procfs", hide + "kept = private(40); in_children(4, lambda: None)", status=0, **unprivileged)
    grow = "in_children(4, lambda: [(private(1), time.sleep(0.02)) for _ in range(60)])"
    python("procfs", hide + grow, status=137, **unprivileged)


def refuse_kcmp():
    """A seccomp filter like a container's."""
    kcmp = {"x86_64": 312, "aarch64": 272}[os.uname().machine]
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, kcmp), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc = ctypes.CDLL(None)
    assert libc.prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
    assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0) == 0  # PR_SET_SECCOMP


def test_without_kcmp_a_vfork_is_still_spared(plimsoll):
    guard = ["guard", "-v", "--meter", "procfs", "--memory", LIMIT, plimsoll.add_hog(), "--variant"]
    assert peak_mb(plimsoll(*guard, "vfork", 48, 0.3, preexec_fn=refuse_kcmp).stderr) < 52
    plimsoll(*guard, "cow-write", 40, 600, preexec_fn=refuse_kcmp, status=137)


def test_the_choice_of_meter_is_explained(plimsoll, unprivileged):
    chosen = plimsoll("guard", "-v", "true", **unprivileged).stderr.splitlines()[0]
    name, why = re.fullmatch(r"plimsoll: the meter is (procfs|cgroup v[12]): (.*cgroup.*)", chosen).groups()
    demanded = plimsoll("guard", "--meter", "cgroup", "true", status=2 if name == "procfs" else 0, **unprivileged)
    assert (why in demanded.stderr) == (name == "procfs")


NEVER_STOPPED = """
    import signal
    signal.signal(signal.SIGCONT, lambda *_: os._exit(9))
    kept = private(40)
    in_children(4, lambda: [private(4).close() for _ in range(100)])
"""


def test_counting_shared_pages_disturbs_nothing(python):
    assert 40 <= peak_mb(python("procfs", NEVER_STOPPED, status=0)) <= LIMIT


@pytest.fixture
def hidden(plimsoll):
    """Runs Python code that hides from /proc, under the guard, as an ordinary user where /proc has hidepid."""
    plimsoll.work.chmod(0o777)
    program = shutil.copy(PLIMSOLL, plimsoll.work)

    def start(code, level=2):
        job = plimsoll.write("job.py", f"{PRELUDE}\nlibc.prctl(4, 0, 0, 0, 0)\n{code}\n")
        as_nobody = ('mount -t proc -o hidepid=$0 proc /proc && '
                     'exec setpriv --reuid=65534 --regid=65534 --clear-groups "$@"')
        return subprocess.Popen(["unshare", "--mount", "sh", "-c", as_nobody, str(level), program, "guard", "--meter",
                                 "procfs", "--memory", str(LIMIT), sys.executable, "-S", job, str(PATIENCE_S)],
                                env={**plimsoll.env, "ASAN_OPTIONS": "detect_leaks=0"}, cwd=plimsoll.work, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    return start


@pytest.mark.full
@pytest.mark.parametrize("level", [1, 2])
@pytest.mark.parametrize("code", [
    "in_children(1, lambda: private(1500))",
    "in_children(1, lambda: in_children(1, lambda: os.execlp('python3', 'python3', '-c', "
    "'import time; kept = b\\'x\\' * (100 << 20); time.sleep(600)')))",
], ids=["hidden", "shown, beneath two hidden"])
def test_hidepid_is_no_way_round_the_limit(hidden, level, code):
    with hidden(code, level) as guard:
        said = guard.stderr.readline()
        guard.terminate()
    assert f"over its limit of {LIMIT} MB" in said or "is in no memory cgroup" in said


@pytest.mark.full
def test_a_hidden_process_is_not_blamed_for_its_neighbours(plimsoll, hidden):
    with hidden("in_children(1, lambda: (print(flush=True), time.sleep(1), os._exit(0)))") as guard:
        guard.stdout.readline()
        subprocess.run([plimsoll.add_hog(), "300", "0.3"], check=True)
        assert guard.wait() == 0


@pytest.mark.full
@pytest.mark.parametrize("guard_is_killed", [False, True])
def test_hidepid_is_no_way_round_the_clean_up(hidden, guard_is_killed):
    orphan = "if not os.fork(): os.setsid(); os.fork() and os._exit(0); print(os.getpid(), flush=True); hold()"
    with hidden(f"{orphan}\nhold()") as guard:
        pid = int(guard.stdout.readline())
        guard.kill() if guard_is_killed else guard.terminate()
    eventually(lambda: not is_alive(pid), "the hidden orphan's end")
