"""Jobs in containers

25 jobs run `/bin/true` one after another in a BusyBox image, from `plimsoll run` to its exit, on a pool that has the
image unpacked. The peer is a shell loop of `apptainer exec` with the same isolation, on the SIF file and on a folder.
The three take turns, and each figure is the median of five.
"""
import os
import statistics
import subprocess
from typing import Iterator

from harness import PLIMSOLL, Sandbox
from images import apptainer, make_folder, make_sif
from measure import Row, command_time, duration

JOBS, ROUNDS = 25, 5


def rows() -> Iterator[Row]:
    with Sandbox() as box:
        runtime = apptainer()
        box.env["PATH"] = f"{runtime.parent}:{box.env['PATH']}"
        box.config.write_text("NUM_CPUS = 1\n")
        sif = make_sif(box.work / "image.sif", make_folder(box.work / "tree", "bench"))
        box.write("job.sub", f"container_image = {sif}\nexecutable = /bin/true\nrequest_memory = 128\nqueue $(count)\n")
        box("run", "count=1", "job.sub")
        folder = next(box.home.glob("images/*/image"))

        flags = "--contain --ipc --cleanenv" + (" --userns" if os.geteuid() == 0 else "")
        loop = f'for _ in $(seq {JOBS}); do apptainer -s exec {flags} "$0" /bin/true; done'
        commands: list[list[object]] = [[PLIMSOLL, "run", f"count={JOBS}", "job.sub"],
                                        ["sh", "-ec", loop, folder], ["sh", "-ec", loop, sif]]
        rounds = [[command_time(command, 1, cwd=box.work, env=box.env, stderr=subprocess.DEVNULL) / JOBS
                   for command in commands] for _ in range(ROUNDS)]
        ours, *peers = (statistics.median(times[turn] for times in rounds) for turn in range(len(commands)))
        for name, peer in zip(("folder", "SIF file"), peers):
            yield Row(f"A job, beside Apptainer on a {name}", duration(ours), f"apptainer exec {duration(peer)}",
                      f"{ours / peer - 1:+.0%}", "within 10%", ours <= peer * 1.1)
