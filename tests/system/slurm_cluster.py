"""A real Slurm cluster on loopback, and a way to count and disturb a pool's calls to it."""
import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from pathlib import Path

from harness import PEERS, eventually
from processes import kill

QUICK = "PLIMSOLL_SLURM_POLL_INTERVAL = 1\n"
COMMANDS = ("sbatch", "squeue", "scancel", "sinfo", "scontrol")

# Notes the call, then runs the real command, or NAME.hook with the real command as its arguments.
SHIM = """#!/bin/sh
echo "{name} $*" >> "{folder}/calls"
[ -e "$0.hook" ] && exec /bin/sh "$0.hook" {real} "$@"
exec {real} "$@"
"""


def free_ports(count):
    """The first of `count` ports in a row that are free, below those that the kernel hands out."""
    for first in range(20000 + os.getpid() % 1000 * 10, 32000, count):
        try:
            for port in range(first, first + count):
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            return first
        except OSError:
            continue
    raise OSError("no free ports")


class SlurmCluster:
    """Two nodes of 2 CPUs: small has 1 GB and big has 4 GB. Calling it runs one of Slurm's commands."""

    def __init__(self, scheduling=""):
        self.base = Path(tempfile.mkdtemp(prefix="plimsoll-slurm.", dir="/tmp"))
        self.env = {"PATH": "/usr/sbin:/usr/bin:/bin", "SLURM_CONF": str(self.base / "slurm.conf")}
        subprocess.run([PEERS / "slurm", "start", self.base], check=True,
                       env={**os.environ, "PORT": str(free_ports(3)), "SCHEDULING": scheduling})

    def __call__(self, *args, check=True):
        return subprocess.run([str(arg) for arg in args], env=self.env, cwd=self.base, text=True, check=check,
                              stdin=subprocess.DEVNULL, capture_output=True).stdout

    def attach(self, plimsoll, config=""):
        """Points a sandbox at this cluster."""
        folder = plimsoll.base / "shims"
        folder.mkdir(exist_ok=True)
        (folder / "calls").touch()
        for name in COMMANDS:
            (folder / name).write_text(SHIM.format(name=name, folder=folder, real=shutil.which(name)))
            (folder / name).chmod(0o755)
        plimsoll.env.update(self.env, PATH=f"{folder}:{self.env['PATH']}")
        plimsoll.config.write_text(f"PLIMSOLL_ENGINE = slurm\n{config}\n")

    def empty(self):
        self("scancel", "--partition=main")
        eventually(lambda: not self("squeue", "--noheader"), "Slurm's queue to empty")

    def kill_controller(self):
        """Kills it once it has saved its state; or it would reuse job ids, and drain the nodes that have them."""
        marker, state = f"marker-{uuid.uuid4()}", self.base / "state" / "job_state"
        self("sbatch", "--hold", f"--job-name={marker}", "--wrap=true")

        def is_saved():
            with contextlib.suppress(FileNotFoundError):
                return marker.encode() in state.read_bytes()
        eventually(is_saved, "the controller to save its state")
        kill(int((self.base / "slurmctld.pid").read_text()))

    def start_controller(self):
        self("slurmctld")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        subprocess.run([PEERS / "slurm", "stop", self.base], check=True)
        shutil.rmtree(self.base, ignore_errors=True)


def calls(plimsoll, command=""):
    """The command lines of the pool's calls to Slurm so far."""
    return [line for line in (plimsoll.base / "shims" / "calls").read_text().splitlines() if line.startswith(command)]


def hook(plimsoll, command, script):
    """Runs `script` in place of one of Slurm's commands, which is its "$@"."""
    (plimsoll.base / "shims" / f"{command}.hook").write_text(script)
