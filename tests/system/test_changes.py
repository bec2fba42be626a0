"""Commands change exactly the jobs that they name, whether or not those have been let into the queue."""
import contextlib
import random
import re
import sqlite3

import pytest

from harness import eventually
from jobs import HELD, IDLE, events, submit

NEVER_STARTS = "requirements = false"


def let_all_in(plimsoll, cluster, count):
    plimsoll("qedit", cluster, "JobMaterializeLimit", 10**6)
    eventually(lambda: len(plimsoll("q", cluster, "-af", "ProcId").stdout.split()) == count, "the jobs to come in")


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_agree_with_a_model(plimsoll, seed):
    dice, count = random.Random(seed), 700
    submit(plimsoll, NEVER_STARTS, "max_materialize = 5", "+Colour = $(Process) % 7", "+Tag = 0", "log = log",
           count=count)
    jobs = {proc: {"status": IDLE, "tag": 0} for proc in range(count)}
    for turn in range(1, 25):
        low, colour, listed = dice.randrange(count), dice.randrange(7), dice.sample(range(count), 30)
        words, procs = dice.choice([
            (["-constraint", f"Colour == {colour} && ProcId >= {low}"],
             [proc for proc in jobs if proc % 7 == colour and proc >= low]),
            (["-constraint", f"Tag == {turn - 1} && ProcId < 40"],
             [proc for proc in jobs if jobs[proc]["tag"] == turn - 1 and proc < 40]),
            ([f"1.{proc}" for proc in listed], [proc for proc in listed if proc in jobs]),
            ([f"1.{min(jobs)}"], [min(jobs)]),
        ])
        command = dice.choice(["rm", "hold", "release", "qedit"])
        if command == "qedit":
            for flags in ["-dry-run"], []:
                told = plimsoll("qedit", *flags, *words, "Tag", turn, status=0 if procs else 1).stdout
                assert not procs or f" {len(procs)} matching" in told
        else:
            procs = [proc for proc in procs if jobs[proc]["status"] != {"hold": HELD, "release": IDLE}.get(command)]
            told = plimsoll(command, "-totals", *words, status=0 if procs else 1).stdout
            assert re.search(rf"^{len(procs)} Succeeded", told, re.M)
        for proc in procs:
            if command == "rm":
                del jobs[proc]
            else:
                jobs[proc].update({"hold": {"status": HELD}, "release": {"status": IDLE}}.get(command, {"tag": turn}))
        if turn % 8 == 0:
            plimsoll("off")

    let_all_in(plimsoll, 1, len(jobs))
    assert plimsoll("q", "-af", "ProcId", "JobStatus", "Tag").stdout.splitlines() == [
        f"{proc} {job['status']} {job['tag']}" for proc, job in jobs.items()]
    assert sorted(map(int, plimsoll("history", "-af", "ProcId").stdout.split())) == sorted({*range(count)} - {*jobs})
    logged = events(plimsoll)
    assert (logged.count(0), logged.count(9)) == (count, count - len(jobs))


def test_removing_one_job_by_its_arguments_leaves_the_rest_to_run(pool):
    pool.submit("exit:$(Process)", executable="/bin/true", hold="true", max_idle=3, queue=30)
    pool.plimsoll("rm", "-constraint", 'Args == "exit:0" || Args == "exit:20"')
    pool.plimsoll("release", "1")
    pool.plimsoll("wait", "jobs.log")
    assert [pool.events(f"1.{proc}")[-1] for proc in range(30)] == [9, *[5] * 19, 9, *[5] * 9]


def test_a_job_that_was_held_while_pending_says_so_in_its_log(plimsoll):
    submit(plimsoll, NEVER_STARTS, "max_materialize = 1", "log = log", count=3)
    assert plimsoll("hold", "1.2").stdout == "Job 1.2 held\n"
    assert plimsoll("q", "-af", "ProcId").stdout == "0\n"
    assert "waits its turn" in plimsoll("why", "1.2", status=None).stderr
    let_all_in(plimsoll, 1, 3)
    assert [events(plimsoll, f"1.{proc}") for proc in range(3)] == [[0], [0], [0, 12]]


def test_an_edit_leaves_the_history_of_its_cluster_alone(plimsoll):
    submit(plimsoll, NEVER_STARTS, "max_materialize = 1", "+Tag = 1", count=5)
    plimsoll("rm", "1.0")
    assert "for 4 matching" in plimsoll("qedit", "1", "Tag", "2").stdout
    assert plimsoll("history", "-af", "Tag").stdout == "1\n"


def test_thousands_of_ids_are_one_change_with_an_answer_for_each(plimsoll):
    submit(plimsoll, "hold = true", count=7000)
    ids = [f"1.{proc}" for proc in range(6000)]
    assert "for 6000 matching" in plimsoll("qedit", *ids, "Tag", "1").stdout
    done = plimsoll("rm", "0.0", *ids, "1.0", "2.0")
    assert done.stdout.splitlines() == [f"Job {job} marked for removal" for job in ids]
    assert done.stderr.split("\n") == ["", "Job 0.0 not found", "Job 2.0 not found", ""]
    plimsoll("rm", "0", status=1)
    assert len(plimsoll("q", "-af", "ProcId").stdout.split()) == 1000
    plimsoll("rm", *range(1, 6001))
    assert plimsoll("q", "-af", "ProcId").stdout == ""


@pytest.mark.parametrize("name", ["PlimsollEngine", "plimsollloan", "PlimsollDagBusy", "JobStatus", "DSlotId",
                                  "MemoryProvisioned", "SpooledOutputFiles"])
def test_only_the_pool_sets_its_own_attributes(plimsoll, name):
    refused = plimsoll("submit", "-", input=f"executable = /bin/true\n+{name} = 2\nqueue\n", status=1).stderr
    assert ":2" in refused and name in refused
    submit(plimsoll, "hold = true")
    assert "immutable" in plimsoll("qedit", "-all", name, "2", status=1).stderr
    plimsoll.config.write_text(f"{name} = 2\nSUBMIT_ATTRS = {name}\n")
    assert "only the pool" in plimsoll("submit", "job.sub", status=1).stderr


def test_qedit_can_leave_a_request_to_the_pool_and_refuses_other_words(pool):
    job = pool.submit("take:200", hold="true")
    assert "no attribute four" in pool.plimsoll("qedit", job, "RequestCpus", "four", status=1).stderr
    pool.plimsoll("qedit", job, "RequestMemory", "auto")
    pool.plimsoll("release", job)
    assert pool.result(job, "ExitCode", "PlimsollAutoMemory", "RequestMemory > 200") == "0 true true"


def test_the_jobs_that_go_with_a_removed_one_go_after_a_crash_too(plimsoll):
    submit(plimsoll, "hold = true", "+Parent = 7", "max_idle = 1", count=3)
    plimsoll("off")
    with contextlib.closing(sqlite3.connect(plimsoll.home / "pool.db")) as store, store:
        store.execute("INSERT INTO owed_removals(job, requirements) VALUES(7 << 32, 'Parent == 7')")
    plimsoll("status")
    eventually(lambda: plimsoll("history", "-af", "RemoveReason").stdout.count("job 7.0 was removed") == 3)
