"""The wrapper inside real HTCondor, at its default timers: on a pool's own startd, and on a glide-in under Slurm."""
import json
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from at_once import at_once
from harness import PATIENCE_S, PEERS, PLIMSOLL, ROOT, CondorPool, Sandbox, build_hog, eventually
from slurm_cluster import SlurmCluster

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

ROOMY = "NUM_CPUS = 8\nMEMORY = 2048\n"

# Its first run holds MB for four seconds. A later one is small, and lasts through the startd's first look at it.
JOB = """#!/bin/sh
mkdir "ran.$1" 2>/dev/null || exec sleep 16
echo "$SITE_WRAPPER"; ./hog "$2" 4; exit 3
"""

# The startd learns the pid of its first start, and that of its second only five minutes later.
CHECKPOINTS = """#!/bin/sh
mkdir checkpoint 2>/dev/null || exec ./hog "$2" 600
sleep 10; exit 85
"""

WAITS = """#!/bin/sh
mkdir began 2>/dev/null || exit 0
until [ -e go ]; do sleep 0.1; done; exec ./hog "$2" 600
"""

SITE_POLICY = """
USER_JOB_WRAPPER = {folder}/site wrapper
TOO_LARGE = (MemoryUsage =!= undefined && MemoryUsage > Memory * 1.25)
use POLICY : WANT_HOLD_IF(TOO_LARGE, 102, over the margin)
UNWELCOME = (TARGET.Unwelcome =?= true)
use POLICY : WANT_HOLD_IF(UNWELCOME, 7, not here)
"""

GLIDEIN = """
include : {pool}/condor_config
LOCAL_DIR = {folder}
LOCK = {folder}/lock
RUN = {folder}/run
LOCAL_CONFIG_DIR =
DAEMON_LIST = MASTER STARTD
COLLECTOR_HOST = {collector}
MASTER_NAME = glidein
STARTD_NAME = glidein
NUM_SLOTS = 2
NUM_SLOTS_TYPE_1 = 2
SLOT_TYPE_1 = cpus=1, memory=128
SLOT_TYPE_1_PARTITIONABLE = false
SlurmJob = $ENV(SLURM_JOB_ID)
STARTD_ATTRS = SlurmJob
"""

PILOT = """#!/bin/sh
mkdir log lock run spool execute
./pilot-guard wrapper-config >> condor_config
CONDOR_CONFIG=$PWD/condor_config exec condor_master -f
"""


def write(path, text):
    path.write_text(text)
    path.chmod(0o755)
    return path


def lone_copy(path):
    return shutil.copy(PLIMSOLL.with_name("plimsoll-static"), path)


def submit(condor, name, mb, *lines):
    """Gives the job's id."""
    if not (condor.work / "job").exists():
        write(condor.work / "job", JOB)
        shutil.copy(build_hog(), condor.work)
    text = "\n".join(["executable = job", f"arguments = {name} {mb}", f"output = {name}.out", f"error = {name}.err",
                      "should_transfer_files = no", "request_memory = 128", "leave_in_queue = true", *lines, "queue"])
    return condor("condor_submit", "-terse", "-", input=text).stdout.split()[0]


def fate(condor, job):
    """Waits until the job is held or complete."""
    outcome = 'JobStatus == 5 ? strcat("held ", HoldReasonCode, "/", HoldReasonSubCode, " ", HoldReason) : ' \
              'JobStatus == 4 ? strcat("exit ", ExitCode) : ""'
    return eventually(lambda: condor("condor_q", job, "-af", outcome).stdout.strip(), f"the end of {job}")


def assert_held_at(limit_mb, outcome):
    found = re.match(rf"held 21/102 .*limit of {limit_mb} megabytes. Last measured usage: (\d+) megabytes", outcome)
    assert found and limit_mb < int(found[1]), outcome


@contextmanager
def guarded_pool(plimsoll):
    """A pool with a policy and a wrapper of its own, which reads our lines twice."""
    folder = plimsoll.work / "a site"
    folder.mkdir()
    write(folder / "site wrapper", '#!/bin/sh\nSITE_WRAPPER=${SITE_WRAPPER}once exec "$@"\n')
    lines = subprocess.check_output([lone_copy(folder / "the $guard"), "wrapper-config"], text=True)
    configs = {"10-site": ROOMY + SITE_POLICY.format(folder=folder), "98-guard": lines, "99-guard": lines}
    with CondorPool(*(plimsoll.write(name, text) for name, text in configs.items())) as condor:
        yield condor


def jobs_are_held_at_the_sites_limit(guarded, _):
    over = submit(guarded, "over", 300)
    innocent = submit(guarded, "innocent", 100)
    within_margin = submit(guarded, "margin", 140)
    write(guarded.work / "checkpoints", CHECKPOINTS)
    restarted = submit(guarded, "restarted", 300, "executable = checkpoints", "checkpoint_exit_code = 85",
                       "should_transfer_files = yes", "transfer_input_files = hog")
    guarded("mkdir", "ran.unwelcome")
    unwelcome = submit(guarded, "unwelcome", 1, "+Unwelcome = true")

    assert_held_at(160, fate(guarded, over))
    assert int(guarded("condor_q", over, "-af", "MemoryUsage").stdout) > 160
    assert "over its limit of 160 MB" in (guarded.work / "over.err").read_text()
    guarded("condor_qedit", over, "ResidentSetSize", 175000)  # as if the starter had looked just before the stop
    guarded("condor_release", over)
    assert [fate(guarded, job) for job in (innocent, within_margin)] == ["exit 3"] * 2
    assert [(guarded.work / f"innocent.{stream}").read_text() for stream in ("out", "err")] == ["once\n", ""]
    assert re.fullmatch("held 21/7 .*not here", fate(guarded, unwelcome))
    assert fate(guarded, over) == "exit 0"
    assert_held_at(160, fate(guarded, restarted))
    assert guarded("condor_q", innocent, "-af", "ChirpPlimsollPeak / 10").stdout == "10\n"
    eventually(lambda: "2" in guarded("condor_status", "-af", "PlimsollStopCount").stdout.split(), "the count")


def a_job_that_is_stopped_after_the_guard_is_removed_runs_again(guarded, _):
    write(guarded.work / "waits", WAITS)
    job = submit(guarded, "late", 300, "executable = waits")
    eventually((guarded.work / "began").exists, "the job's start")
    watcher = guarded("condor_status", "-af", "PlimsollWatcher").stdout.split()[0]
    for lines in (guarded.base / "config.d").glob("9?-guard"):
        lines.unlink()
    guarded("condor_reconfig")
    eventually(lambda: f"@{watcher}\n" not in Path("/proc/net/unix").read_text(), "the watcher's end")
    (guarded.work / "go").touch()
    eventually(lambda: guarded("condor_q", job, "-af", "JobStatus != 2 || NumJobStarts > 1").stdout == "true\n",
               "the end of its first run")
    guarded("condor_reschedule")
    assert fate(guarded, job) == "exit 0"


def tend_sees_cromwell_to_its_end(guarded, plimsoll):
    example, folder = ROOT / "examples" / "cromwell", guarded.work / "cromwell"
    folder.mkdir()
    for name in ("condor_submit", "condor_q", "condor_rm", "condor_qedit", "condor_release", "condor_history",
                 "condor_status"):
        plimsoll.write(f"bin/{name}", f'#!/bin/sh\nexec {PEERS}/htcondor in {guarded.base} {name} "$@"\n')
    plimsoll.env["PATH"] = f"{plimsoll.work}/bin:{plimsoll.env['PATH']}"
    subprocess.run([PEERS / "clients", "install"], check=True)
    with plimsoll.start("tend", "nobody") as tend:
        try:
            subprocess.run([PEERS / "clients", "run", "cromwell", "-XX:TieredStopAtLevel=1",
                            f"-Dconfig.file={example}/cromwell.conf", "run", example / "scatter.wdl",
                            "--metadata-output", "metadata.json"],
                           cwd=folder, env=plimsoll.env, check=True, timeout=PATIENCE_S, umask=0)
        finally:
            tend.kill()
        assert "held for memory" in tend.stdout.read()
    assert json.loads((folder / "metadata.json").read_text())["outputs"] == {"sizes.filled": [10, 20, 200]}


CASES = [jobs_are_held_at_the_sites_limit, a_job_that_is_stopped_after_the_guard_is_removed_runs_again,
         tend_sees_cromwell_to_its_end]


def on_a_pool_of_its_own(case):
    with Sandbox() as plimsoll, guarded_pool(plimsoll) as guarded:
        case(guarded, plimsoll)


@pytest.fixture(scope="module")
def outcomes():
    build_hog()
    yield from at_once(CASES, on_a_pool_of_its_own)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_a_guarded_pool(outcomes, case):
    outcomes[case].result()


@pytest.fixture
def pool_with_glidein(plimsoll):
    """The pool's own startd has HTCondor's memory policy alone. A job of Slurm's adds one with ours."""
    with CondorPool(plimsoll.write("site", ROOMY + "use POLICY : HOLD_IF_MEMORY_EXCEEDED\n")) as condor, \
            SlurmCluster() as slurm:
        folder = condor.base / "glidein"
        folder.mkdir()
        collector = condor("condor_status", "-collector", "-af", "MyAddress").stdout.strip()
        write(folder / "condor_config", GLIDEIN.format(pool=condor.base, folder=folder, collector=collector) + ROOMY)
        lone_copy(folder / "pilot-guard")
        write(folder / "pilot", PILOT)
        subprocess.run(["chown", "-R", "nobody", folder], check=True)
        enter = shlex.join(map(str, [PEERS / "htcondor", "in", condor.base, "env", "-C", folder]))
        pilot = slurm("sbatch", "--parsable", "--mem=512", f"--wrap={enter} SLURM_JOB_ID=$SLURM_JOB_ID ./pilot")
        try:
            yield condor, pilot.strip()
        finally:
            slurm.empty()


def test_a_glidein_holds_what_htcondor_alone_lets_through(pool_with_glidein):
    condor, pilot = pool_with_glidein
    on_glidein = f"requirements = TARGET.SlurmJob == {pilot}"
    over = submit(condor, "over", 300, on_glidein)
    innocent = submit(condor, "innocent", 100, on_glidein)
    unguarded = submit(condor, "unguarded", 300, "requirements = TARGET.SlurmJob =?= undefined")

    assert_held_at(128, fate(condor, over))
    condor("condor_release", over)
    assert [fate(condor, job) for job in (innocent, unguarded, over)] == ["exit 3", "exit 3", "exit 0"]
