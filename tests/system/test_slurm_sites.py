"""Slurm as sites set it up. The cluster's config is changed for a test, or a hook acts out a site's own plugin."""
import re

import pytest

from harness import PLIMSOLL, eventually
from processes import kill_service, start_service
from runs import GATED, finished, held, queued, starts, submit
from slurm_cluster import calls, hook

pytestmark = pytest.mark.full


@pytest.fixture
def partition(slurm):
    """Makes a hidden partition, `side`."""
    yield lambda *settings: slurm("scontrol", "create", "PartitionName=side", "Hidden=YES", *settings)
    slurm("scancel", "--partition=side")
    eventually(lambda: not slurm("squeue", "--all", "--noheader", "--partition=side"), "its jobs to go")
    slurm("scontrol", "delete", "PartitionName=side")


def test_a_ladder_ends_at_what_its_own_partition_grants(plimsoll, partition):
    partition("Nodes=big", "MaxMemPerNode=300")
    plimsoll.add_hog()
    submit(plimsoll, "#!/bin/sh\nexec ./hog $((200 + 200 * $1)) 0\n", "batch_queue = side",
           "retry_request_memory = 2048", count=2)
    assert finished(plimsoll, "ProcId", "RequestMemory", "ExitCode") == ["0 300 0"]
    assert held(plimsoll, "ProcId", "RequestMemory", "HoldReasonSubCode") == "1 300 102"


def test_the_margin_costs_no_cpu_and_tasks_bear_the_batchs_name(plimsoll, slurm, partition):
    partition("Nodes=big", "MaxMemPerCPU=512")
    submit(plimsoll, GATED, "request_memory = 512", "batch_extra_submit_args = -p side", "batch_name = my run")
    starts(plimsoll, at_least=1)
    assert re.fullmatch(r"1 my_run@plimsoll-\w+\n", slurm("squeue", "--all", "--noheader", "--format=%C %j"))
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode") == ["0"]


def test_a_site_that_forbids_mem_is_asked_in_its_own_way(plimsoll, slurm):
    plimsoll.env["SBATCH_OUTPUT"] = "mine"
    hook(plimsoll, "sbatch",
         'case "$*" in *--mem=*) echo "sbatch: error: Please use --mem-per-cpu" >&2; exit 1;; esac\n'
         'exec "$@"')
    submit(plimsoll, "#!/bin/sh\n")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert "--mem-per-cpu=192" in calls(plimsoll, "sbatch")[-1]
    assert "SBATCH_OUTPUT: not passed on" in plimsoll.read("log")


def test_a_task_that_is_cancelled_on_its_node_before_it_begins_runs_again(plimsoll, slurm):
    """That is what squeue shows after a prolog has failed."""
    hook(plimsoll, "sbatch", 'rm "$0"; for each; do shift; case $each in --array=*) set -- "$@" "$each" '
         '"--wrap=scancel \\$SLURM_JOB_ID; sleep 600";; -*|*/sbatch) set -- "$@" "$each";; esac; done; exec "$@"')
    submit(plimsoll, "#!/bin/sh\n")
    assert finished(plimsoll, "JobStatus", "ExitCode") == ["4 0"] and len(calls(plimsoll, "sbatch")) == 2


@pytest.mark.parametrize("log", ["tells", "is silent"])
def test_a_job_that_slurm_has_forgotten_does_not_run_again(plimsoll, slurm, log):
    submit(plimsoll, GATED)
    starts(plimsoll, at_least=1)
    kill_service(plimsoll)
    slurm.empty()
    hook(plimsoll, "squeue", "true")
    if log == "is silent":
        (plimsoll.home / "slurm" / "tasks.log").write_text("")
    start_service(plimsoll)
    if log == "tells":
        assert "scancel" in finished(plimsoll, "RemoveReason")[0]
    else:
        assert "no longer knows why" in held(plimsoll, "HoldReason")
    assert len(starts(plimsoll)) == 1


def test_pilots_go_first_and_size_the_rest(plimsoll, slurm):
    plimsoll.add_hog()
    submit(plimsoll, GATED + "exec ./hog 140 0\n", "request_memory = auto", count=24)
    starts(plimsoll, at_least=2)
    assert queued(plimsoll, "isString(SlurmJobId)").count("true") == 2
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode", count=24) == ["0"] * 24 and len(starts(plimsoll)) <= 30


def test_the_log_says_that_srun_is_out_of_sight(plimsoll, slurm):
    submit(plimsoll, "#!/bin/sh\nexec srun sleep 600\n")
    eventually(lambda: (plimsoll.work / "log").exists() and "out of the guard's sight" in plimsoll.read("log"),
               "the remark")


def test_a_pool_in_an_allocation_starts_nothing_that_would_outlast_it(plimsoll, slurm):
    plimsoll.config.write_text("")
    plimsoll.write("job.sub", "executable = /bin/true\nrequest_memory = 128\nqueue\nbatch_runtime = 3600\nqueue\n")
    plimsoll.write("inside", f"#!/bin/sh\n'{PLIMSOLL}' run job.sub; echo over\n")
    exported = ",".join(f"{name}={value}" for name, value in plimsoll.env.items())
    slurm("sbatch", "--mem=512", "--time=10", f"--export={exported},ALL", f"--chdir={plimsoll.work}", "--output=out",
          plimsoll.work / "inside")
    eventually(lambda: (plimsoll.work / "out").exists() and "over" in plimsoll.read("out"), "the pool to stop")
    assert finished(plimsoll, "ProcId") == ["0"] and queued(plimsoll, "ProcId", "NumJobStarts") == ["1 0"]
    assert "too little time left" in (plimsoll.home / "pool.log").read_text()
