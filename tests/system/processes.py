"""Looking at and killing the processes that a test has started, its pool's service among them."""
import contextlib
import os
import signal
from pathlib import Path

from harness import eventually


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def kill(pid, how=signal.SIGKILL):
    os.kill(pid, how)
    eventually(lambda: not is_alive(pid), f"process {pid} to die")


def service_pid(plimsoll):
    return int((plimsoll.home / "pool.pid").read_text())


def helpers(plimsoll, command):
    """The processes that run this hidden command for the sandbox's pool."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().split(b"\0")[1:3] == [command.encode(), bytes(plimsoll.home)]:
                found.append(int(process.name))
    return found


def crash_service(plimsoll):
    """Kills the service, and leaves its keeper to start another."""
    kill(service_pid(plimsoll))


def kill_service(plimsoll, how=signal.SIGKILL):
    """Ends the service so that it stays away until the next command."""
    service = service_pid(plimsoll)
    if how == signal.SIGKILL:
        os.kill(service, signal.SIGSTOP)
        for keeper in helpers(plimsoll, "pool-keeper"):
            with contextlib.suppress(ProcessLookupError):
                kill(keeper)
    kill(service, how)


def start_service(plimsoll):
    plimsoll("reconfig")
