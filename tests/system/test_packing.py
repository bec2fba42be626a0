"""Packed and `auto` jobs as real processes: what starts, what waits, and what the commands show of it."""
import os
import re
import signal

import pytest

from harness import eventually

PACK = "+PlimsollPack = true"


def teach(pool, **commands):
    """Two jobs of the program use next to nothing."""
    pool.run("exit:0", queue=2, **commands)


def submit(pool, *args, flags=(), **commands):
    return pool.plimsoll("submit", *flags, "-", input=pool.describe(*args, **commands))


@pytest.mark.parametrize("knobs, flags", [({}, ["--pack"]), ({"PLIMSOLL_PACK": "true"}, [])], ids=["flag", "knob"])
def test_jobs_that_request_half_the_machine_all_run_at_once(pool, knobs, flags):
    pool.configure(**knobs)
    submit(pool, "mark:up wait:gate", flags=flags, request_memory=1024, queue=4)
    pool.marked("up", 4)
    pool.open("gate")
    assert pool.result("1.3", "NumJobStarts", "RequestMemory", "MemoryProvisioned") == "1 1024 1024"


def test_a_packed_job_is_still_held_at_its_request(pool):
    job = pool.submit("take:200", PACK)
    pool.reaches(job, "JobStatus == 5 && HoldReasonSubCode == 102")


@pytest.mark.parametrize("command", ["run", "submit-dag"])
def test_the_nodes_of_a_packed_dag_are_packed(pool, command):
    pool.plimsoll.write("node.sub", pool.describe("exit:0", log=None))
    pool.plimsoll.write("other.sub", pool.describe("exit:0", "+PlimsollPack = false", log=None))
    dag = pool.plimsoll.write("two.dag", "JOB a node.sub\nJOB b other.sub\nPARENT a CHILD b\n")
    pool.plimsoll(command, "--pack", dag)
    assert pool.result("1.0", "ExitCode") == "0"
    assert pool.values("-all", "DAGNodeName", "PlimsollPack", command="history")[:2] == ["a true", "b false"]


@pytest.fixture
def crowded(pool):
    """Two packed jobs that each need most of the machine. The first has it, and the second waits."""
    pool.configure(MEMORY=512)
    teach(pool)
    first = pool.submit("mark:up wait:go take:300 mark:full wait:gate", PACK, request_memory=384)
    second = pool.submit("mark:up wait:full take:300", PACK, request_memory=384)
    pool.marked("up", 2)
    pool.open("go")
    pool.slot_reaches(second, "Suspended")
    return first, second


def both_end_with_no_restart(pool, jobs):
    pool.open("gate")
    return [pool.result(job, "NumJobStarts", "ExitCode") for job in jobs] == ["1 0", "1 0"]


def test_a_wait_can_be_seen_and_costs_no_restart(pool, crowded):
    first, second = crowded
    later = pool.submit("exit:0", PACK, request_memory=384)
    assert sum(map(int, pool.values("-run", "PlimsollLease"))) <= 512
    assert re.search(rf"^ *{second} +\S+ +packed +384( +\d+){{4}} +memory$", pool.plimsoll("q", "-memory").stdout, re.M)
    assert re.search(rf"^ *{first} .* 384 MB +3\d\d MB +3\d\d MB *$", pool.plimsoll("q", "-run").stdout, re.M)
    status = pool.plimsoll("status").stdout
    assert "to jobs that request 768 MB and use " in status and f"Job {second} waits for room to grow" in status
    assert f"Job {later} is next to start, and waits: a running job waits for memory" in status
    assert "for room to grow; it is paused" in pool.plimsoll("why", second).stdout
    assert "a running job waits for memory" in pool.plimsoll("why", later).stdout
    assert both_end_with_no_restart(pool, crowded)


def test_why_names_who_has_the_memory_and_a_suspended_job_is_listed(pool, crowded):
    first, second = crowded
    pool.marked("full")
    assert "; 1 waiting for memory" in pool.plimsoll("top").stdout
    why = pool.plimsoll("why", second).stdout
    assert re.search(rf"Others +{first} has 3\d\d MB\n", why) and f"plimsoll hold {first}" in why
    assert "the pool restarts one to make room" in why and "Nothing but wait" not in why
    pool.plimsoll("suspend", first)
    assert re.search(rf"^ *{first} +\S+ +packed +384 .* continue$", pool.plimsoll("q", "-memory").stdout, re.M)
    assert pool.values("-run", "JobStatus") == ["7", "2"]
    assert f"plimsoll continue {first}" in pool.plimsoll("why", second).stdout


def test_the_views_agree_on_a_request_that_is_rounded_up(pool):
    job = pool.submit("mark:up wait:gate", PACK, request_memory=800, queue=2)
    auto = pool.submit("mark:up wait:gate", request_memory=None)
    pool.marked("up", 3)
    pool.reaches(auto, "PlimsollLease > 0")
    assert "request 1.56 GB (rounded up to 1.75 GB) and use" in pool.plimsoll("status").stdout
    assert "1.56 GB requested (rounded up to 1.75 GB)" in pool.plimsoll("top").stdout
    assert re.search(rf"^ *{job} +\S+ +packed +800 +896 ", pool.plimsoll("q", "-memory").stdout, re.M)
    running = pool.plimsoll("q", "-run").stdout
    assert re.search(rf"^ *{job} .* 800 MB +896 MB +\d+ MB +\d+ MB", running, re.M)
    assert re.search(rf"^ *{auto} .* 128 MB +\d+ MB +\d+ MB", running, re.M)


def test_a_start_that_would_be_unsafe_is_explained_in_figures(pool):
    pool.submit("mark:up wait:gate", PACK, request_memory=2048)
    pool.marked("up")
    stranger = pool.submit("", PACK, executable="/bin/true", request_memory=2048)
    why = pool.plimsoll("why", stranger).stdout
    assert "but may grow to 2 GB, and it may need 2 GB" in why and "Smaller requests, or a higher MEMORY" in why


def test_leases_outlast_a_crash_and_a_reconfig(pool, crowded):
    os.kill(int((pool.plimsoll.home / "pool.pid").read_text()), signal.SIGKILL)
    pool.slot_reaches(crowded[1], "Suspended")
    pool.plimsoll("reconfig")
    assert sum(map(int, pool.values("-run", "PlimsollLease"))) <= 512
    assert both_end_with_no_restart(pool, crowded)


def test_a_job_that_waits_at_its_lease_can_be_removed(pool, crowded):
    pool.plimsoll("rm", crowded[1])
    assert pool.result(crowded[1], "JobStatus") == "3"


def test_a_suspended_job_does_not_wait_for_memory(pool, crowded):
    def is_waiting():
        return "true" in pool.plimsoll("status", "-af", "PlimsollWaitsForMemory").stdout

    pool.plimsoll("suspend", crowded[1])
    eventually(lambda: not is_waiting())
    pool.plimsoll("continue", crowded[1])
    eventually(is_waiting)
    assert both_end_with_no_restart(pool, crowded)


def test_a_job_that_waits_at_its_lease_hears_the_signal_to_end(pool):
    pool.configure(MEMORY=512)
    teach(pool)
    pool.submit("mark:up wait:go take:300 mark:full wait:gate", PACK, request_memory=384)
    pool.plimsoll.write("tidy", "#!/usr/bin/python3\nimport os, signal\n"
                                "signal.signal(signal.SIGTERM, lambda *_: (os.mkdir('tidied'), os._exit(0)))\n"
                                "os.system('./staged mark:up wait:full')\n"
                                "kept = [b'x' * (1 << 18) for _ in range(1200)]\n")
    job = pool.submit("", PACK, executable="tidy", request_memory=384)
    pool.marked("up", 2)
    pool.open("go")
    pool.reaches(job, "PlimsollWaitsForMemory =?= true")
    pool.plimsoll("rm", job)
    assert pool.result(job, "JobStatus") == "3" and (pool.plimsoll.work / "tidied").exists()


def test_a_packed_job_that_cannot_be_held_comes_back_with_its_reservation(pool):
    pool.configure(MEMORY=512)
    teach(pool)
    pool.submit("mark:up wait:go take:300 mark:full wait:gate", PACK, request_memory=384)
    pool.plimsoll.write("traced", "#!/bin/sh\n./staged mark:up wait:full\n[ -e gate ] || PATH=/usr/bin "
                                  "strace -o /dev/null dd if=/dev/zero of=/dev/null bs=300M count=1000000\n")
    job = pool.submit("", PACK, executable="traced", request_memory=384)
    pool.marked("up", 2)
    pool.open("go")
    pool.reaches(job, "JobStatus == 1 && PlimsollReserved =?= true")
    pool.open("gate")
    assert pool.result(job, "NumJobStarts", "ExitCode") == "2 0"
    assert "2 starts, 1 restart for lack of room;" in pool.plimsoll("why", job).stdout


def test_run_submit_and_why_tell_what_packing_would_gain(pool):
    pool.configure(NUM_CPUS=8)
    out = pool.run("exit:0", request_memory=1024, queue=8).stdout
    assert "Mean use: " in out and "With --pack, these jobs would finish about 4.0 times sooner" in out
    assert "about 4.0 times sooner" in submit(pool, "mark:up wait:gate", request_memory=1024, queue=8).stderr
    pool.marked("up", 2)
    assert "plimsoll qedit 2 PlimsollPack true" in pool.plimsoll("why", "2.7").stdout
    assert "sooner" not in submit(pool, "exit:0", queue=8, hold="true").stderr
    pool.plimsoll("qedit", "2", "PlimsollPack", "true")
    pool.open("gate")
    assert pool.result("2.7", "ExitCode") == "0"


@pytest.mark.parametrize("line", ["max_materialize = 2", "concurrency_limits = seat", "+PlimsollPack = false"])
def test_no_gain_is_promised_where_requests_are_not_what_holds_jobs_back(pool, line):
    pool.configure(NUM_CPUS=8, SEAT_LIMIT=2)
    teach(pool)
    said = pool.run("exit:0", line, request_memory=1024, queue=8)
    assert "8 succeeded" in said.stdout and "sooner" not in said.stdout + said.stderr


def test_no_gain_is_promised_for_a_chain_of_nodes(pool):
    pool.configure(NUM_CPUS=8)
    pool.plimsoll.write("node.sub", pool.describe("exit:0", log=None, request_memory=1024))
    lines = [f"JOB n{n} node.sub" for n in range(6)] + [f"PARENT n{n} CHILD n{n + 1}" for n in range(5)]
    out = pool.plimsoll("run", pool.plimsoll.write("chain.dag", "\n".join(lines))).stdout
    assert "6 succeeded" in out and "sooner" not in out


def test_auto_jobs_that_cannot_all_grow_all_finish(pool):
    pool.configure(MEMORY=512)
    teach(pool, request_memory=None)
    pool.submit("mark:up wait:go take:300", request_memory=None, queue=3)
    pool.marked("up", 3)
    pool.open("go")
    eventually(lambda: pool.values("2", "ExitCode", command="history") == ["0"] * 3, "all three to end")


NEXTFLOW = "# NEXTFLOW TASK: {rule} (sample {n})"


@pytest.mark.parametrize("path, head", [
    (".snakemake/tmp.a{n}b/snakejob.{rule}.{n}.sh", ""),
    ("work/{n}f/9c0e{n}{rule}/.command.run", NEXTFLOW),
    ("work/{n}f/9c0e{n}{rule}/.command.run", "### ---\n### name: '{rule} ({n})'"),
    ("cromwell-executions/wf/{n}aa7-41c2/call-{rule}/shard-{n}/execution/script", ""),
], ids=["snakemake", "nextflow", "nextflow 24", "cromwell"])
def test_a_workflow_managers_scripts_are_siblings_by_their_rule(pool, path, head):
    def script(rule, n):
        name = path.format(rule=rule, n=n)
        (pool.work / name).parent.mkdir(parents=True, exist_ok=True)
        pool.plimsoll.write(name, f"#!/bin/sh\n{head.format(rule=rule, n=n)}\nexec {pool.work}/staged take:200\n")
        return name

    pool.run("", executable=script("fit", 1), request_memory=None)
    sibling, stranger = (pool.submit("", executable=script(rule, n), request_memory=None, hold="true")
                         for rule, n in (("fit", 2), ("plot", 3)))
    assert int(pool.values(sibling, "RequestMemory")[0]) > 200 and pool.values(stranger, "RequestMemory") == ["128"]
