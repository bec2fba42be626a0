"""Rules acting on the jobs of a live pool."""
import pytest

from harness import eventually


def test_max_retries_runs_a_failing_job_again(pool):
    job = pool.submit("mark:try exit:3", max_retries=2)
    assert pool.result(job, "NumJobStarts", "ExitCode") == "3 3"
    assert pool.events(job) == [0, 1, 4, 1, 4, 1, 5]


def test_on_exit_hold_holds_with_its_reason(pool):
    job = pool.submit("exit:3", on_exit_hold="ExitCode != 0", on_exit_hold_reason='"it failed"', on_exit_hold_subcode=9)
    pool.reaches(job, "JobStatus == 5")
    assert pool.values(job, "HoldReasonCode", "HoldReasonSubCode", "HoldReason") == ["3 9 it failed"]


def test_a_job_left_in_the_queue_goes_only_by_force(pool):
    job = pool.submit("exit:0", leave_in_queue="true")
    pool.reaches(job, "JobStatus == 4")
    pool.plimsoll("rm", job)
    assert pool.values(job, "JobStatus") == ["3"]
    pool.plimsoll("rm", "-forcex", job)
    assert pool.result(job, "ExitCode") == "0"
    assert pool.events(job) == [0, 1, 5]


def test_siblings_are_each_judged_by_what_sets_them_apart(pool):
    pool.submit("$(Process)", hold="true", periodic_remove='Args == "2"', queue=4)
    pool.submit("$(Process)", hold="true", periodic_remove="ProcId == 1", queue=4)
    assert pool.values("-all", "ClusterId", "ProcId", command="history") == ["1 2", "2 1"]

    pool.submit("$(Process)", hold="true", queue=4)
    pool.plimsoll("qedit", "3", "PeriodicRemove", 'Args == "2"')
    assert pool.values("3", "ProcId") == ["0", "1", "3"]


def test_time_moves_waiting_jobs(pool):
    pool.configure(SYSTEM_PERIODIC_REMOVE="JobStatus == 5 && time() > EnteredCurrentStatus", PLIMSOLL_IDLE_EXIT=0)
    assert "SYSTEM_PERIODIC_REMOVE" in pool.result(pool.submit("exit:0", hold="true"), "RemoveReason")


def test_reconfig_reaches_running_and_waiting_jobs(pool):
    pool.configure(NUM_CPUS=1)
    pool.submit("mark:a wait:never", queue=2)
    pool.marked("a")
    pool.configure(NUM_CPUS=1, SYSTEM_PERIODIC_HOLD="RequestMemory > 100")
    pool.plimsoll("reconfig")
    pool.reaches("1.0", "HoldReasonCode =?= 26")
    pool.reaches("1.1", "HoldReasonCode =?= 26")


def test_a_restart_loop_ends_in_a_hold_that_names_the_rule(pool):
    pool.configure(PREEMPT="TARGET.Doomed =?= true", PLIMSOLL_MAX_EVICTIONS=3)
    job = pool.submit("wait:never", "+Doomed = true")
    pool.reaches(job, "JobStatus == 5")
    assert pool.values(job, "HoldReason")[0].startswith("Job was evicted 3 times by PREEMPT")
    assert pool.events(job) == [0, 1, 4, 1, 4, 1, 4, 12]


def test_rules_that_hold_and_release_in_turn_do_not_spin(pool):
    job = pool.submit("exit:0", periodic_hold="true", periodic_release="true")
    assert 1 < int(pool.values(job, "NumHolds")[0]) < 100


def test_a_released_job_is_not_held_for_its_last_run(pool):
    job = pool.submit("take:60 wait:never", periodic_hold="MemoryUsage > 50")
    pool.reaches(job, "JobStatus == 5")
    pool.plimsoll("qedit", job, "Args", '"exit:0"')
    pool.plimsoll("release", job)
    assert pool.result(job, "NumHolds", "MemoryUsage < 50") == "1 true"


@pytest.mark.parametrize("rule", ["RequestMemory > 100", "JobStatus == 2 && MemoryUsage > 20"])
def test_a_warn_only_rule_logs_once_and_does_nothing(pool, rule):
    pool.configure(SYSTEM_PERIODIC_HOLD=rule, PLIMSOLL_WARN_ONLY="SYSTEM_PERIODIC_HOLD")
    job = pool.submit("take:30 wait:gate")
    pool.reaches(job, "PlimsollWarnings =!= undefined")
    pool.open("gate")
    assert pool.result(job, "ExitCode") == "0"
    assert pool.events(job).count(8) == 1
    assert "SYSTEM_PERIODIC_HOLD" in (pool.plimsoll.home / "pool.log").read_text()


def test_a_config_with_a_broken_policy_is_refused_at_start(pool):
    pool.configure(PREEMPT="isDefined(MemoryUsage) && MemoryUsage > Memory")
    assert "config:3" in pool.run("exit:0", status=2).stderr
    assert not (pool.plimsoll.home / "pool.pid").exists()


def test_a_reason_cannot_forge_an_event(pool):
    job = pool.submit("wait:never")
    pool.plimsoll("hold", job, "-reason", "x\n...\n005 (001.000.000) 2027-01-01 00:00:00 Job terminated.\n\033[2J")
    assert 5 not in pool.events(job) and "\033" not in pool.plimsoll.read("jobs.log")


def test_kill_leaves_a_job_its_soft_signal_and_no_more(pool):
    pool.configure(KILL="true", MachineMaxVacateTime=3600)
    pool.plimsoll.write("job.sh", "#!/bin/sh\ntrap 'echo >> signalled' TERM\necho x > began\n"
                                  "while :; do sleep 0.01; done\n")
    job = pool.submit("", executable="job.sh")
    pool.marked("began")
    pool.plimsoll("hold", job)
    eventually(lambda: job not in pool.plimsoll("status", "-af", "JobId").stdout)
    assert (pool.work / "signalled").exists()
