"""Running a script under HTCondor's own Python, against a pool of ours or a real one."""
import functools
import os
import shutil
import subprocess

from harness import PATIENCE_S, PLIMSOLL, condor_tool

POOL_CONFIG = "NUM_CPUS = 2\nDAGMAN_USE_STRICT = 0\nDAGMAN_USER_LOG_SCAN_INTERVAL = 1\n"


@functools.cache
def python():
    return condor_tool("python", "-c", "import sys; print(sys.executable)", check=True).stdout.strip()


def output_of(command, work, env, **options):
    done = subprocess.run([python(), *map(str, command)], cwd=work, env=env, text=True, capture_output=True,
                          timeout=PATIENCE_S, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def on_plimsoll(sandbox, *command):
    return output_of(command, sandbox.work, {**sandbox.env, "PYTHONPATH": str(PLIMSOLL.with_name("python"))})


def on_htcondor(pool, script, *args):
    """The bindings are newer than the pool, and outside its root, so they are shown a DAGMan that both can run."""
    dagman = pool.base / "condor_dagman"
    dagman.write_text('#!/bin/sh\nexec /usr/bin/condor_dagman "$@" -AllowVersionMismatch\n')
    dagman.chmod(0o755)
    env = {"PATH": f"{pool.base}:{os.defpath}", "USER": "nobody", "CONDOR_CONFIG": str(pool.base / "condor_config")}
    return output_of([shutil.copy(script, pool.work), *args], pool.work, env, user="nobody", group="nogroup",
                     extra_groups=[])
