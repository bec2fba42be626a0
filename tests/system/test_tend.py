"""What `tend` decides, and how it treats a schedd, against stand-ins for HTCondor's tools."""
import pytest

from canned_schedd import CannedSchedd, Expr
from harness import PLIMSOLL, eventually


@pytest.fixture
def schedd(plimsoll):
    return CannedSchedd(plimsoll)


def idle(proc=0, **more):
    return {"ClusterId": 1, "ProcId": proc, "Owner": "ada", "Cmd": "/x/fit", "JobStatus": 1, "JobUniverse": 5,
            "RequestMemory": 1024, "TotalSubmitProcs": 50, "EnteredCurrentStatus": 1000, **more}


def held(proc=0, code=34, subcode=102, reason="over the limit", usage=1030, **more):
    return idle(proc, **{"JobStatus": 5, "HoldReasonCode": code, "HoldReasonSubCode": subcode, "HoldReason": reason,
                         "MemoryUsage": usage, "MemoryProvisioned": 1024, **more})


def finished(proc, peak_mb, **more):
    return idle(proc, **{"JobStatus": 4, "ResidentSetSize_RAW": peak_mb * 1024, "RemoteWallClockTime": 100, **more})


def requests_after(schedd, queue, *flags, history=()):
    schedd.has(queue, history)
    schedd.plimsoll("tend", "--once", *flags)
    return [job["RequestMemory"] for job in schedd.edited(queue).values()]


@pytest.mark.parametrize("code, subcode, reason, usage", [
    (34, 0, "Error from slot1@a: Job has gone over cgroup memory limit of 1024 megabytes.", 5),
    (21, 102, "over the slot", 1030),
    (21, 7, "Error from slot1@a: used too much RAM", 1030),
    (26, 0, "The system macro SYSTEM_PERIODIC_HOLD expression 'MemoryUsage > 0.9 * RequestMemory' is TRUE", 950),
    (26, 42, "see rule 7", 1100),
    (3, 0, "The job attribute PeriodicHold expression 'ResidentSetSize > 1048576' evaluated to TRUE", 1030),
])
def test_a_hold_for_memory_is_raised_and_released_whatever_its_code(schedd, code, subcode, reason, usage):
    queue = [held(0, code, subcode, reason, usage)]
    assert 1280 <= requests_after(schedd, queue)[0] <= 2560
    assert schedd.calls()[-2:] == ["condor_qedit", "condor_release"] and schedd.released(queue) == ["1.0"]
    [job] = schedd.edited(queue).values()
    assert job["PlimsollFirstRequestMemory"] == 1024
    assert [value for name, value in job.items() if name.startswith("PlimsollTend")] == [
        f'"raised to {job["RequestMemory"]} MB: it was held for memory"']


def test_no_other_hold_is_touched(schedd):
    assert set(requests_after(schedd, [held(proc, *each) for proc, each in enumerate([
        (1, 102, "too much memory (by user ada)"),
        (15, 0, "submitted on hold at user's request"),
        (13, 102, "Transfer input files failure: memory.dat"),
        (34, 104, "Job has exceeded request_disk"),
        (21, 0, "Error from slot1@himemory2: ran too long"),
        (26, 0, "Job requested far more memory than it used", 20),
        (26, 0, "expression '(MemoryUsage > RequestMemory) || (time() - QDate > 9)' evaluated to TRUE", 20),
        (26, 42, "see rule 7", 900),
        (3, 0, "The job attribute OnExitHold expression 'ExitCode != 0' evaluated to TRUE"),
    ])] + [held(20, JobUniverse=9), idle(21)], "--shrink")) == {1024}
    assert "condor_qedit" not in schedd.calls() and "condor_release" not in schedd.calls()


def test_a_job_that_changes_during_a_pass_is_passed_over(schedd):
    requests_after(schedd, [held(0), held(1), idle(2)])
    since = [held(0, code=1), held(1, EnteredCurrentStatus=1001), idle(2, JobStatus=2)]
    assert list(schedd.edited(since).values()) == since and schedd.released(since) == []


def test_only_the_siblings_of_a_held_job_are_raised(schedd):
    alone = {"TotalSubmitProcs": 1}
    shard = "/w/5f0c1e6a-1111-2222-3333-444455556666/call-fill/shard-%d/script"
    families = [
        (True, held(0)), (True, idle(1)), (False, idle(2, JobStatus=2)), (False, idle(3, RequestMemory=512)),
        (False, idle(4, Cmd="/x/other")), (False, idle(ClusterId=2)),
        (True, held(ClusterId=3, DAGManJobId=9, **alone)), (True, idle(ClusterId=4, DAGManJobId=9, **alone)),
        (False, idle(ClusterId=5, DAGManJobId=8, **alone)),
        (True, held(ClusterId=6, Cmd=shard % 1, **alone)), (True, idle(ClusterId=7, Cmd=shard % 2, **alone)),
        (False, idle(ClusterId=8, Cmd=shard % 3, Owner="bob", **alone))]
    after = requests_after(schedd, [job for _, job in families], "-all")
    assert [mb > job["RequestMemory"] for mb, (_, job) in zip(after, families)] == [raised for raised, _ in families]


def test_one_outlier_does_not_raise_the_rest(schedd):
    history = [finished(proc, 500) for proc in range(10, 40)]
    assert requests_after(schedd, [held(0), idle(1)], history=history)[1] == 1024


def test_a_pass_that_was_killed_before_the_release_is_made_good(schedd, plimsoll):
    plimsoll.write("condor_release.fails", "PERMISSION_DENIED\n")
    schedd.has([held()])
    assert "PERMISSION_DENIED" in plimsoll("tend", "--once", status=1).stderr
    queue = list(schedd.edited([held()]).values())
    for name in ("condor_release.fails", "calls"):
        (plimsoll.work / name).unlink()
    assert requests_after(schedd, queue) == [queue[0]["RequestMemory"]] and schedd.released(queue) == ["1.0"]


def test_a_job_is_not_released_unless_it_was_raised(schedd, plimsoll):
    plimsoll.write("condor_qedit.fails", "Failed to set attribute\n")
    schedd.has([held()])
    assert "cannot change job 1.0" in plimsoll("tend", "--once", status=1).stderr
    assert "condor_release" not in schedd.calls()


@pytest.mark.parametrize("flags, top, word", [([], 16384, "the largest slot"), (["--max", "3GB"], 3072, "--max")])
def test_raises_end_at_the_cap(schedd, plimsoll, flags, top, word):
    job, requests = held(), []
    for hold in range(1, 10):
        [request] = requests_after(schedd, [job], *flags)
        if not schedd.calls("condor_release"):
            break
        requests.append(request)
        [job] = schedd.edited([job]).values()
        job.update(MemoryProvisioned=request, MemoryUsage=request + 1, EnteredCurrentStatus=1000 + hold)
        (plimsoll.work / "calls").unlink()
    assert requests == sorted(set(requests)) and requests[-1] == top
    assert word in plimsoll("tend", "--once", *flags).stderr


def test_a_rule_that_ignores_the_request_is_tried_once(schedd, plimsoll):
    schedd.has([held(0, 21, RequestMemory=4096, MemoryProvisioned=4096, PlimsollRaisedFor=900)])
    assert "would not help" in plimsoll("tend", "--once").stderr and "condor_qedit" not in schedd.calls()


def test_a_request_that_is_an_expression_is_kept(schedd):
    own = held(0, RequestMemory=Expr("MemoryUsage * 3 / 2"), PeriodicRelease=Expr("HoldReasonCode == 34"))
    other = held(ClusterId=2, RequestMemory=Expr("Threads * 512"), Threads=2)
    requests_after(schedd, [own, other])
    after = schedd.edited([own, other])
    assert after["1.0"] == own and "Threads" in schedd.calls("condor_q")[-1][-1].split(",")
    assert [schedd.evaluate({**after["2.0"], "Threads": count}, "RequestMemory") for count in (2, 16)] == [
        ["2048"], ["8192"]]


def test_shrinking_keeps_the_old_request_as_a_step(schedd):
    queue, history = [idle(0, PeriodicRelease=Expr("HoldReasonCode == 13"))], [finished(1, 100), finished(2, 150)]
    assert requests_after(schedd, queue, history=history) == [1024]
    requests_after(schedd, queue, "--shrink", history=history)
    [job] = schedd.edited(queue).values()
    hold = {"JobStatus": 5, "HoldReasonCode": 21, "HoldReasonSubCode": 102, "HoldReason": "over", "NumHolds": 1}
    assert [schedd.evaluate({**job, **state}, "RequestMemory", "PeriodicRelease =?= true") for state in (
        {}, {**hold, "MemoryUsage": 270, "MemoryProvisioned": 256},
        {**hold, "MemoryUsage": 1100, "MemoryProvisioned": 1024}, {**hold, "HoldReasonCode": 13})] == [
        ["256", "false"], ["1024", "true"], ["1024", "false"], ["256", "true"]]


@pytest.mark.parametrize("running, history", [
    ([], [finished(1, 100)]),
    ([], [finished(proc, 5) for proc in range(1, 20)]),
    ([idle(3, JobStatus=2, ResidentSetSize_RAW=900 * 1024)], [finished(1, 100), finished(2, 100)]),
], ids=["one job", "early samples", "a larger one runs"])
def test_nothing_shrinks_on_weak_evidence(schedd, running, history):
    assert requests_after(schedd, [idle(0), *running], "--shrink", history=history)[0] == 1024


def test_the_calls_do_not_grow_with_the_queue(schedd):
    queue = [held(ClusterId=2 * n, TotalSubmitProcs=1, RequestMemory=1000 + n, MemoryProvisioned=1000 + n,
                  usage=1001 + n) for n in range(1, 1001)] + [held(0)] + [idle(proc) for proc in range(1, 3000, 2)]
    after = requests_after(schedd, queue)
    assert all(mb > job["RequestMemory"] for mb, job in zip(after, queue))
    assert len(schedd.released(queue)) == 1001 and len(schedd.calls()) < 16


def test_a_dry_run_prints_commands_that_do_the_same(schedd, plimsoll):
    queue = [held(0, reason="memory\x1b[2J"), idle(1)]
    schedd.has(queue)
    script = plimsoll.write("printed", "#!/bin/sh\n" + plimsoll("tend", "--dry-run").stdout)
    assert "condor_qedit" not in schedd.calls()
    plimsoll(executable=script)
    assert [job["RequestMemory"] > 1024 for job in schedd.edited(queue).values()] == [True, True]
    assert schedd.released(queue) == ["1.0"]


def test_a_schedd_that_is_down_is_tried_again(schedd, plimsoll):
    down = plimsoll.write("condor_q.fails", "\n-- Failed to fetch ads\n\nExtra Info: you probably saw this\n")
    assert plimsoll("tend", "--once", status=1).stderr.endswith("condor_q failed: -- Failed to fetch ads\n")
    schedd.has([])
    with plimsoll.start("tend", "1") as tend:
        assert "will be tried again" in tend.stderr.readline()
        down.unlink()
        eventually(lambda: tend.poll() is not None, "its end")
        assert tend.returncode == 0


def test_plimsolls_own_links_are_not_taken_for_htcondor(plimsoll):
    (plimsoll.work / "condor_q").symlink_to(PLIMSOLL)
    plimsoll.env["PATH"] = str(plimsoll.work)
    assert "only plimsoll's link" in plimsoll("tend", status=2).stderr


def test_whom_it_tends(schedd, plimsoll):
    jobs = [idle(0), idle(1), idle(ClusterId=2, DAGManJobId=7), idle(ClusterId=3, Owner='b"ob')]
    for words, expected in (("1.1", ["1.1"]), ("1 7", ["1.0", "1.1", "2.0"]), ('b"ob', ["3.0"]),
                            ("-all -constraint ProcId>0", ["1.1"])):
        plimsoll("tend", "--once", *words.split())
        assert schedd.matching(schedd.calls("condor_q")[-1], jobs) == expected
    assert "neither a job" in plimsoll("tend", "1.x", status=2).stderr
