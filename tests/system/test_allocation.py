"""A local pool inside a Slurm allocation, which it knows by Slurm's variables."""
from runs import GATED, finished, starts, submit


def enter_allocation(plimsoll, job_id, memory_mib):
    plimsoll.env.update(SLURM_JOB_ID=str(job_id), SLURM_MEM_PER_NODE=str(memory_mib), SLURM_CPUS_ON_NODE="1")


def test_a_service_left_by_another_allocation_is_replaced(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\nrequest_memory = 512\nqueue\n")
    enter_allocation(plimsoll, 1, 256)
    assert "can never start" in plimsoll("run", "job.sub", status=2).stderr
    enter_allocation(plimsoll, 2, 640)
    plimsoll("run", "job.sub")
    assert plimsoll("status", "-af", "TotalMemory").stdout == "640\n"


def test_jobs_are_not_handed_to_a_pool_that_is_busy_elsewhere(plimsoll):
    enter_allocation(plimsoll, 1, 256)
    submit(plimsoll, GATED)
    starts(plimsoll, at_least=1)
    submit(plimsoll, GATED)
    enter_allocation(plimsoll, 2, 256)
    assert "outside this Slurm allocation" in plimsoll("submit", "job0.sub", status=1).stderr
    plimsoll.write("go", "")
    assert finished(plimsoll, "NumJobStarts", count=2) == ["1", "1"]
