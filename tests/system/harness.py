"""What the system tests and the benchmarks share: the program, a private pool, and the real peers."""
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TESTS = ROOT / "tests"
PEERS = TESTS / "peers"
SHARED = ROOT.parent / "shared"
PLIMSOLL = Path(os.environ.get("PLIMSOLL", ROOT / "build" / "release" / "plimsoll")).resolve()
PATIENCE_S = float(os.environ.get("PLIMSOLL_TEST_PATIENCE", 120))

# What LeakSanitizer's helper says when a test kills the process that it is looking at.
KILLED_IN_LEAK_CHECK = re.compile(r"(?m)^==\d+==(Unable to get registers from thread|Can't (open|read .* from) /proc/|"
                                  r"Running thread \d+ was not suspended).*\n")


def eventually(check, what="the condition"):
    """Polls until `check` gives something true, and returns that. The deadline only ends a test that hangs."""
    deadline, pause = time.monotonic() + PATIENCE_S, 0.005
    while not (result := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def build_peer(name, *flags):
    """The path of peers/NAME.c, compiled once beside the program."""
    built, source = PLIMSOLL.with_name(name), PEERS / f"{name}.c"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        draft = built.with_name(f"{name}.{os.getpid()}")
        subprocess.run(["cc", "-O2", *flags, "-o", draft, source], check=True)
        draft.rename(built)
    return built


def build_hog():
    return build_peer("hog", "-pthread")


class Sandbox:
    """A working folder with a pool and a config of its own. Calling it runs the program there."""

    def __init__(self):
        self.base = Path(tempfile.mkdtemp(prefix="plimsoll-test.", dir="/tmp"))
        self.base.chmod(0o755)
        self.work, self.home, self.config = self.base / "work", self.base / "home", self.base / "config"
        self.work.mkdir()
        self.config.write_text("")
        self.env = {"PATH": "/usr/sbin:/usr/bin:/bin", "HOME": str(self.base), "TZ": "UTC", "LC_ALL": "C",
                    "PLIMSOLL_HOME": str(self.home), "CONDOR_CONFIG": str(self.config),
                    "ASAN_OPTIONS": f"log_path={self.base}/sanitizer",
                    "UBSAN_OPTIONS": f"log_path={self.base}/sanitizer:print_stacktrace=1"}

    def write(self, name, text):
        """Writes a file in the working folder; one that begins with #! is made executable."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else text.encode()
        path.write_bytes(data)
        path.chmod(0o755 if data.startswith(b"#!") else 0o644)
        return path

    def read(self, name):
        return (self.work / name).read_text()

    def add_hog(self):
        """Puts `hog MB [SECONDS]` in the working folder."""
        return shutil.copy(build_hog(), self.work)

    def start(self, *args, **options):
        defaults = {"cwd": self.work, "env": self.env, "text": True, "errors": "backslashreplace",
                    "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([PLIMSOLL, *map(str, args)], **{**defaults, **options})

    def __call__(self, *args, status=0, input=None, **options):
        """Runs a command to its end, and checks its exit status unless `status` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*args, **options) as process:
            try:
                out, err = process.communicate(input, timeout=PATIENCE_S)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"{args}: exit {process.returncode}\n{out}{err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def close(self):
        """Stops the pool, and fails if any process that ran here met a sanitizer."""
        if (self.home / "pool.pid").exists():
            self("off", "-fast", status=None)
        findings = "".join(KILLED_IN_LEAK_CHECK.sub("", path.read_text()) for path in self.base.glob("sanitizer.*"))
        shutil.rmtree(self.base, ignore_errors=True)
        assert not findings, findings

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def condor_tool(*args, **options):
    """Runs one of HTCondor's client tools, or its Python; needs no pool."""
    return subprocess.run([PEERS / "htcondor", "tool", *map(str, args)],
                          **{"text": True, "capture_output": True, **options})


class CondorPool:
    """A real HTCondor pool on loopback, as user nobody. Calling it runs a command in its working folder."""

    def __init__(self, *configs):
        self.base = Path(tempfile.mkdtemp(prefix="plimsoll-condor.", dir="/tmp"))
        self.base.chmod(0o755)
        self.work = self.base / "work"
        subprocess.run([PEERS / "htcondor", "start", self.base, *configs], check=True)

    def __call__(self, *args, status=0, **options):
        done = subprocess.run([PEERS / "htcondor", "in", self.base, *map(str, args)],
                              text=True, capture_output=True, **options)
        assert status in (None, done.returncode), f"{args}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([PEERS / "htcondor", "stop", self.base], check=True)
        shutil.rmtree(self.base, ignore_errors=True)
