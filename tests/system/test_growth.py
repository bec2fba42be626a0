"""More memory for a job: in place, by a restart, on loan, or sized from its siblings."""
import os

import pytest

from guarding import cgroup_home
from harness import eventually

DOUBLING = "RequestMemory * 2"


@pytest.mark.parametrize("meter", ["procfs", "auto"])
def test_a_job_that_needs_four_times_its_request_starts_once(pool, meter):
    pool.configure(PLIMSOLL_METER=meter)
    job = pool.submit("take:480", retry_request_memory=DOUBLING)
    assert pool.result(job, "NumJobStarts", "ExitCode", "RequestMemory", "MemoryProvisioned") == "1 0 512 512"
    assert pool.events(job) == [0, 1, 33, 33, 5]


def test_without_growing_in_place_it_restarts(pool):
    pool.configure(GROW_IN_PLACE="false")
    job = pool.submit("take:150", retry_request_memory="192, 1GB")
    assert pool.result(job, "NumJobStarts", "RequestMemory", "NumHolds") == "2 192 undefined"
    assert pool.events(job) == [0, 1, 21, 4, 33, 1, 5]
    assert "2 starts, 1 larger restart;" in pool.plimsoll("why", job).stdout
    log = pool.plimsoll.read("jobs.log")
    assert "it may need far more." in log and "plimsoll release" not in log


def test_a_job_that_grew_and_was_then_restarted_is_not_said_to_have_grown(pool):
    out = pool.run("take:150 exit:1", retry_request_memory=256, max_retries=1, status=1).stdout
    assert "s  started 2 times\n" in out and ": 1 failed; 1 restarted for other reasons.\n" in out


def test_the_ladder_ends_at_the_largest_slot(pool):
    pool.configure(MEMORY=300)
    job = pool.submit("take:400", retry_request_memory=DOUBLING)
    pool.reaches(job, "JobStatus == 5")
    assert pool.values(job, "RequestMemory", "HoldReasonCode", "HoldReasonSubCode") == ["300 34 102"]
    assert "the largest slot has 300 MB" in pool.values(job, "HoldReason")[0]


def test_no_step_is_spent_on_a_rule_that_ignores_the_request(pool):
    job = pool.submit("take:100 wait:never", retry_request_memory=DOUBLING, periodic_hold="MemoryUsage > 60")
    pool.reaches(job, "JobStatus == 5")
    assert pool.values(job, "RequestMemory", "NumJobStarts") == ["128 1"]


def test_it_waits_for_room_ahead_of_jobs_not_yet_started(pool):
    pool.configure(MEMORY=256, PLIMSOLL_GROW_WAIT=600)
    pool.submit("mark:neighbour wait:gate")
    grower = pool.submit("wait:neighbour take:150 mark:grown", retry_request_memory=256)
    pool.submit("mark:later", priority=10)
    pool.marked("neighbour")
    pool.slot_reaches(grower, "Suspended")
    pool.open("gate")
    pool.marked("later")
    assert pool.marks() == ["neighbour", "grown", "later"]
    assert pool.result(grower, "NumJobStarts") == "1"


def test_when_no_room_comes_it_restarts_with_the_larger_request(pool):
    pool.configure(MEMORY=256, PLIMSOLL_GROW_WAIT=0)
    pool.submit("wait:gate")
    grower = pool.submit("take:150", retry_request_memory=256)
    pool.reaches(grower, "JobStatus == 1 && RequestMemory == 256")
    pool.open("gate")
    assert pool.result(grower, "NumJobStarts", "ExitCode") == "2 0"


def test_jobs_that_all_want_to_grow_do_not_deadlock_and_the_youngest_yields(pool):
    pool.configure(MEMORY=256, PLIMSOLL_GROW_WAIT=600)
    older = pool.submit("mark:older wait:gate take:150", retry_request_memory=256)
    pool.marked("older")
    younger = pool.submit("mark:younger wait:gate take:150", retry_request_memory=256)
    pool.marked("younger")
    pool.open("gate")
    assert (pool.result(older, "NumJobStarts"), pool.result(younger, "NumJobStarts")) == ("1", "2")


def test_a_paused_job_can_be_removed(pool):
    pool.configure(MEMORY=256, PLIMSOLL_GROW_WAIT=600)
    pool.submit("wait:never")
    grower = pool.submit("take:150", retry_request_memory=256)
    pool.slot_reaches(grower, "Suspended")
    pool.plimsoll("rm", grower)
    assert pool.result(grower, "JobStatus") == "3"


def test_spare_memory_is_lent(pool):
    pool.configure(LEND_SPARE_MEMORY="true")
    assert pool.result(pool.submit("take:300"), "NumJobStarts", "ExitCode", "RequestMemory") == "1 0 128"


def test_a_borrower_goes_first_and_comes_back_with_a_request_that_fits(pool):
    pool.configure(LEND_SPARE_MEMORY="true", MEMORY=768)
    honest = pool.submit("wait:gate")
    borrower = pool.submit("take:300 mark:borrowed wait:gate")
    pool.marked("borrowed")
    assert pool.result(pool.submit("exit:0", request_memory=512), "ExitCode") == "0"
    pool.open("gate")
    assert pool.result(borrower, "NumJobStarts", "RequestMemory >= MemoryUsage", "NumHolds") == "2 true undefined"
    assert pool.result(honest, "NumJobStarts") == "1"


def test_loans_stop_at_the_pools_memory(pool):
    pool.configure(LEND_SPARE_MEMORY="true", MEMORY=300)
    job = pool.submit("take:400")
    pool.reaches(job, "JobStatus == 5")
    assert pool.values(job, "MemoryProvisioned") == ["300"]


@pytest.fixture
def small_machine(pool):
    """Starts the pool's service in a cgroup beneath ours. Gives a function that sets that cgroup's memory."""
    if not cgroup_home() or not (cgroup_home() / "memory.limit_in_bytes").exists():
        pytest.skip("needs a cgroup v1 of our own")
    group = cgroup_home() / f"machine-{os.getpid()}"
    group.mkdir()
    pool.configure(LEND_SPARE_MEMORY="true", PLIMSOLL_METER="procfs")
    pool.plimsoll("status", preexec_fn=lambda: (group / "cgroup.procs").write_text("0"))
    yield lambda mib: (group / "memory.limit_in_bytes").write_text(f"{mib}M")
    pool.plimsoll("off", "-fast")
    eventually(lambda: not (group / "cgroup.procs").read_text(), "the pool's processes to end")
    group.rmdir()


@pytest.mark.full
def test_loans_are_taken_back_when_the_machine_runs_short(pool, small_machine):
    honest = pool.submit("mark:honest wait:never")
    borrower = pool.submit("take:700 mark:borrowed wait:never")
    pool.marked("honest")
    pool.marked("borrowed")
    small_machine(780)
    pool.reaches(borrower, 'regexp("machine is short", VacateReason) =?= true && RequestMemory >= 700')
    assert pool.values(honest, "JobStatus", "NumJobStarts") == ["2 1"]


@pytest.mark.parametrize("in_place", ["true", "false"])
def test_like_jobs_that_state_no_request_are_sized_from_their_siblings(pool, in_place):
    pool.configure(NUM_CPUS=2, GROW_IN_PLACE=in_place)
    pool.plimsoll.add_hog()
    pool.run("150 0", executable="hog", request_memory=None, queue=30)
    assert set(pool.values("1", "RequestMemory", command="history")[-10:]) == {"256"}

    # What was learnt outlives the service, and shows on jobs that wait.
    pool.plimsoll("off")
    assert pool.values(pool.submit("150 0", executable="hog", request_memory="auto", hold="true"),
                       "RequestMemory") == ["256"]


def test_release_can_choose_the_request(pool):
    job = pool.submit("take:150")
    pool.reaches(job, "JobStatus == 5")
    pool.plimsoll("release", job, "--memory", "auto")
    assert pool.result(job, "ExitCode", "RequestMemory > 128") == "0 true"
