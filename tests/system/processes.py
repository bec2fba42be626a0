"""Looking at and killing the processes that a test has started, its pool's service among them."""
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


def kill_service(plimsoll, how=signal.SIGKILL):
    kill(service_pid(plimsoll), how)


def start_service(plimsoll):
    plimsoll("reconfig")
