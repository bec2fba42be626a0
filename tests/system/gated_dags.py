"""DAGs whose nodes wait at gates, for the `dags` fixture."""
import os
import re
import signal

from harness import eventually

# Notes its start, then waits while the file NODE.gate exists, and exits with the code in NODE.code.
NODE = """#!/bin/sh
echo "$1" >>started
while [ -e "$1.gate" ]; do sleep 0.02; done
exit "$(cat "$1.code" 2>/dev/null || echo 0)"
"""


def set_up_dags(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 8\nMEMORY = 2048\n")
    plimsoll.write("node", NODE)
    plimsoll.write("node.sub", "executable = node\narguments = $(JOB)\nqueue $(count:1)\n")
    plimsoll.write("started", "")
    return plimsoll


def submit(plimsoll, text, *flags):
    plimsoll.write("w.dag", text)
    return int(re.search(r"cluster (\d+)", plimsoll("submit-dag", *flags, "w.dag").stdout)[1])


def exit_code(plimsoll, name="w.dag"):
    plimsoll("wait", f"{name}.dagman.log")
    return int(re.findall(r"return value (\d+)", plimsoll.read(f"{name}.dagman.log"))[-1])


def started(plimsoll):
    return plimsoll.read("started").split()


def await_start(plimsoll, *nodes):
    eventually(lambda: set(nodes) <= set(started(plimsoll)), f"{nodes} to start")


def await_gone(plimsoll, cluster):
    eventually(lambda: not plimsoll("q", cluster, "-af", "ProcId").stdout, f"{cluster} to leave the queue")


def done_in_rescue(plimsoll, number=1):
    return re.findall(r"^DONE (\S+)", plimsoll.read(f"w.dag.rescue{number:03}"), re.M)


def hold(dags, manager):
    before = dags.read("w.dag.dagman.log").count("Job was held")
    dags("hold", manager)
    eventually(lambda: dags.read("w.dag.dagman.log").count("Job was held") > before and
               dags("status", "-constraint", f'JobId == "{manager}.0"', "-af", "JobId").stdout == "")


def kill_manager(plimsoll):
    os.kill(int(re.findall(r"process (\d+), is managing", plimsoll.read("w.dag.dagman.out"))[-1]), signal.SIGKILL)


def chain(*names):
    return ("".join(f"JOB {name} node.sub\n" for name in names) +
            "".join(f"PARENT {parent} CHILD {child}\n" for parent, child in zip(names, names[1:])))
