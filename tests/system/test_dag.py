"""DAGs: the same course as under real DAGMan, and removal, recovery, rescue and memory."""
import json
import os
import random
import re
import signal
import time

import pytest

import dag_cases
from gated_dags import await_gone, await_start, chain, done_in_rescue, exit_code, kill_manager, started, submit
from harness import SHARED, condor_tool, eventually
from processes import kill_service


def test_each_case_ends_as_under_real_dagman(dags):
    for name in dag_cases.NAMES:
        dags("submit-dag", *dag_cases.lay_out(name, dags.work / name), cwd=dags.work / name)
    for name in dag_cases.NAMES:
        dags("wait", f"{name}/{name}.dag.dagman.log")
    outcomes = {name: dag_cases.outcome(name, dags.work / name) for name in dag_cases.NAMES}
    answers = json.loads(dag_cases.ANSWERS.read_text())
    # The answers are from DAGMan 23.9. Where retries are reset, 25 leaves them out of a rescue file.
    for answer in answers.values():
        if answer["rescue"]:
            answer["rescue"] = [line for line in answer["rescue"] if not re.match(r"RETRY |# \d+ of \d+ retries", line)]
    assert outcomes == answers


def test_a_second_run_starts_from_the_rescue_file(dags):
    dags.write("B.code", "3")
    submit(dags, chain("A", "B", "C"))
    assert exit_code(dags) == 1
    assert re.fullmatch(r"Node B: its job, \d+, exited with 3\n", dags.read("w.dag.lib.err"))

    dags.write("B.code", "0")
    again = dags("submit-dag", "w.dag").stdout
    assert "Running rescue DAG 1" in again
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "B", "B", "C"]
    assert dags.read("w.dag.dagman.log").startswith(f"000 ({int(re.search(r'cluster (.*).', again)[1]):03}.000.000)")

    dags("submit-dag", "-f", "w.dag")
    assert exit_code(dags) == 0
    assert started(dags)[4:] == ["A", "B", "C"]
    assert "-force" in dags("submit-dag", "w.dag", status=1).stderr


def test_removal_takes_its_nodes_and_no_other_job(dags):
    for gate in "B", "C", "other":
        dags.write(f"{gate}.gate", "")
    dags("submit", "node.sub", "JOB=other")
    manager = submit(dags, chain("A", "B", "D") + "JOB C node.sub\nRETRY ALL_NODES 2\nSCRIPT POST B node post\n")
    await_start(dags, "B", "C", "other")
    eventually(lambda: dags("q", manager, "-af", "DAG_NodesDone", "DAG_NodesTotal").stdout == "1 4\n")
    assert len(re.findall(rf"w\.dag\+{manager} ", dags("q").stdout)) == 1
    assert f"job {manager} is still running" in dags("submit-dag", "-f", "w.dag", status=1).stderr

    dags("rm", manager)
    await_gone(dags, manager)
    assert dags("q", "-af", "Args").stdout == "other\n"
    assert done_in_rescue(dags) == ["A"]
    assert sorted(started(dags)) == ["A", "B", "C", "other"]


def test_the_final_node_runs_after_a_removal(dags):
    dags.write("A.gate", "")
    dags.write("final.sub", "executable = node\narguments = final$(DAG_STATUS)\nqueue\n")
    manager = submit(dags, "JOB A node.sub\nFINAL F final.sub\n")
    await_start(dags, "A")
    dags("rm", manager)
    await_gone(dags, manager)
    assert started(dags) == ["A", "final4"]


def test_removal_reaches_the_nodes_of_a_subdag(dags):
    dags.write("B.gate", "")
    dags.write("inner.dag", chain("A", "B"))
    manager = submit(dags, "SUBDAG EXTERNAL inner inner.dag\n")
    await_start(dags, "B")
    dags("rm", manager)
    eventually(lambda: not dags("q", "-af", "ClusterId").stdout)
    assert "DONE A\n" in dags.read("inner.dag.rescue001")


def test_a_killed_manager_repeats_no_node(dags):
    names = [f"N{i}" for i in range(6)]
    for name in names[1::2]:
        dags.write(f"{name}.gate", "")
    dags.write("N2.code", "1")
    dags.write("mend", '#!/bin/sh\necho 0 >"$1.code"\nexit "$2"\n')
    submit(dags, chain(*names) + "RETRY N2 1\nSCRIPT POST N2 mend $JOB $RETURN\nJOB X none NOOP\nPARENT X CHILD N0\n")
    for lives, name in enumerate(names[1::2], 1):
        await_start(dags, name)
        eventually(lambda: dags.read("w.dag.dagman.out").count("is managing") == lives)
        kill_manager(dags)
        (dags.work / f"{name}.gate").unlink()
    assert exit_code(dags) == 0
    assert started(dags) == ["N0", "N1", "N2", "N2", "N3", "N4", "N5"]


def test_no_node_runs_twice_wherever_the_manager_is_killed(dags):
    chance, names = random.Random(8), [f"N{i}" for i in range(120)]
    dags.write("last.gate", "")
    submit(dags, "".join(f"JOB {name} node.sub\n" for name in [*names, "last"]) +
           "".join(f"PARENT {chance.choice(names[max(0, i - 5):i])} CHILD {names[i]}\n" for i in range(1, len(names))))
    for lives in range(1, 9):
        eventually(lambda: (dags.work / "w.dag.dagman.out").exists() and
                   dags.read("w.dag.dagman.out").count("is managing") == lives)
        time.sleep(chance.uniform(0, 0.02))
        kill_manager(dags)
    (dags.work / "last.gate").unlink()
    assert exit_code(dags) == 0
    assert sorted(started(dags)) == sorted([*names, "last"])


def test_a_dag_outlives_a_crash_of_the_service(dags):
    dags.write("B.gate", "")
    submit(dags, chain("A", "B", "C"))
    await_start(dags, "B")
    kill_service(dags)
    (dags.work / "B.gate").unlink()
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "B", "C"]


def test_several_files_each_in_its_own_folder(dags):
    for name in "ab":
        dags.write(f"{name}/w.dag", "JOB A here.sub\n")
        dags.write(f"{name}/here.sub", "executable = ../node\ninitialdir = ..\narguments = $(JOB)\nqueue\n")
    dags("submit-dag", "-usedagdir", "a/w.dag", "b/w.dag")
    assert exit_code(dags, "a/w.dag") == 0
    assert sorted(started(dags)) == ["0.A", "1.A"]


def test_a_dag_goes_on_after_the_pool_was_off(dags):
    dags.write("B.gate", "")
    submit(dags, chain("A", "B", "C"))
    await_start(dags, "B")
    dags("off")
    (dags.work / "B.gate").unlink()
    dags("submit", "node.sub", "JOB=other")
    assert exit_code(dags) == 0
    assert [name for name in started(dags) if name in "AC"] == ["A", "C"]


def test_work_is_kept_when_a_held_manager_is_removed(dags):
    dags.write("B.gate", "")
    manager = submit(dags, chain("A", "B"))
    await_start(dags, "B")
    dags("hold", manager)
    eventually(lambda: "Job was held" in dags.read("w.dag.dagman.log"))
    dags("rm", manager)
    eventually(lambda: not dags("q", "-af", "ClusterId").stdout)
    (dags.work / "B.gate").unlink()
    dags("submit-dag", "w.dag")
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "B", "B"]


def test_an_end_that_the_log_lost_is_found_in_the_store(dags):
    dags.write("A.gate", "")
    manager = submit(dags, chain("A", "B"))
    await_start(dags, "A")
    dags("hold", manager)
    eventually(lambda: "Job was held" in dags.read("w.dag.dagman.log"))
    before = dags.read("w.dag.nodes.log")
    (dags.work / "A.gate").unlink()
    eventually(lambda: "Job terminated" in dags.read("w.dag.nodes.log"))
    dags.write("w.dag.nodes.log", before)
    dags("release", manager)
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "B"]


@pytest.mark.parametrize("lines, flags", [("", ["-maxjobs", 2]), ("CATEGORY ALL_NODES c\nMAXJOBS c 2\n", [])])
def test_limits_hold_nodes_back(dags, lines, flags):
    for name in "ABCDE":
        dags.write(f"{name}.gate", "")
    manager = submit(dags, "".join(f"JOB {name} node.sub\n" for name in "ABCDE") + lines, *flags)
    eventually(lambda: dags("q", manager, "-af", "DAG_JobsRunning", "DAG_NodesReady").stdout == "2 3\n")
    for name in "ABCDE":
        (dags.work / f"{name}.gate").unlink()
    assert exit_code(dags) == 0
    assert sorted(started(dags)) == list("ABCDE")


def test_held_nodes_count_as_idle(dags):
    manager = submit(dags, 'JOB A node.sub\nJOB B node.sub\nVARS A hold="true"\n', "-maxidle", 1)
    eventually(lambda: dags("q", manager, "-af", "DAG_NodesQueued", "DAG_NodesReady").stdout == "1 1\n")
    dags("release", "-constraint", 'DAGNodeName == "A"')
    assert exit_code(dags) == 0


def test_one_failed_job_ends_its_cluster(dags):
    dags.write("pair.sub", "executable = node\narguments = p$(Process)\nqueue 2\n")
    dags.write("p0.code", "7")
    dags.write("p1.gate", "")
    submit(dags, "JOB A pair.sub\nSCRIPT POST A node $RETURN\n")
    assert exit_code(dags) == 0
    assert "7" in started(dags)


def test_a_node_that_cannot_be_submitted_fails_alone(dags):
    dags.config.write_text("SUBMIT_REQUIREMENT_NAMES = Small\nSUBMIT_REQUIREMENT_Small = RequestMemory < 500\n")
    submit(dags, 'JOB A node.sub\nJOB big node.sub\nVARS big request_memory="600"\nJOB B node.sub\n'
                 "JOB bad {\n executable = node\n request_memory = 2 gigs\n}\n")
    assert exit_code(dags) == 1
    assert done_in_rescue(dags) == ["A", "B"]
    assert sorted(started(dags)) == ["A", "B"]
    assert "Node bad: w.dag:7:" in dags.read("w.dag.lib.err")
    assert "Small" in dags.read("w.dag.lib.err")


def test_a_deferred_script_runs_again(dags):
    dags.write("twice", '#!/bin/sh\necho "try"\n[ -e seen ] || { touch seen; exit 4; }\n')
    submit(dags, "JOB A node.sub\nSCRIPT DEFER 4 0 DEBUG pre.txt STDOUT PRE A twice\n")
    assert exit_code(dags) == 0
    assert dags.read("pre.txt") == "try\ntry\n"


def test_a_service_node_is_removed_at_the_end(dags):
    dags.write("S.gate", "")
    submit(dags, "JOB A node.sub\nSERVICE S node.sub\n")
    assert exit_code(dags) == 0
    eventually(lambda: not dags("q", "-af", "ClusterId").stdout)
    assert dags("history", "-constraint", 'DAGNodeName == "S"', "-af", "JobStatus").stdout == "3\n"


@pytest.mark.parametrize("request_lines", ["request_memory = 128\nretry_request_memory = 256, 384", ""])
def test_a_retry_starts_from_the_memory_that_was_reached(dags, request_lines):
    dags.add_hog()
    dags.write("grow", '#!/bin/sh\n[ "$1" = 0 ] || exit 0\n./hog 180 0.3\nexit 1\n')
    dags.write("grow.sub", f"executable = grow\narguments = $(RETRY)\n{request_lines}\nqueue\n")
    submit(dags, "JOB A grow.sub\nRETRY A 1\n")
    assert exit_code(dags) == 0
    rows = dags("history", "-constraint", 'DAGNodeName == "A"', "-af", "DAGManNodeRetry", "RequestMemory").stdout
    (retry, again_mib), (first, reached_mib) = (map(int, row.split()) for row in rows.splitlines())
    assert (first, retry) == (0, 1) and again_mib >= reached_mib > 180


def test_nodes_of_one_file_share_their_sizing(dags):
    dags.add_hog()
    dags.write("node.sub", "executable = hog\narguments = 180 0.3\nqueue\n")
    submit(dags, chain("A", "B"))
    assert exit_code(dags) == 0
    memory = re.findall(r"Job executing.*?Memory = (\d+)", dags.read("w.dag.nodes.log"), re.S)
    assert int(memory[0]) == 128 and int(memory[-1]) > 180


def test_a_held_node_is_shown_with_its_mend(dags):
    dags.add_hog()
    dags.write("hog.sub", "executable = hog\narguments = 180 0.3\nrequest_memory = 128\nqueue\n")
    submit(dags, "JOB A hog.sub\nRETRY A 1\nSCRIPT HOLD A node held\n")
    await_start(dags, "held")
    mend = eventually(lambda: (dags.work / "w.dag.dagman.out").exists() and
                      re.search(r"Node A is held.*plimsoll (release \S+ --memory \w+)", dags.read("w.dag.dagman.out")))
    dags(*mend[1].split())
    assert exit_code(dags) == 0


def test_run_follows_a_dag_and_takes_it_up_again(dags):
    dags.write("w.dag", chain("A", "B", "C"))
    dags.write("B.code", "3")
    report = dags("run", "w.dag", status=1).stdout
    assert re.search(r"exit 3 .* node B", report) and "1 of 3 nodes are done" in report
    dags.write("B.code", "0")
    assert "3 of 3 nodes are done" in dags("run", "w.dag").stdout
    assert started(dags) == ["A", "B", "B", "C"]
    dags.write("w.dag", "JOB A\n")
    assert "w.dag:1:" in dags("run", "w.dag", status=2).stderr


def test_run_returns_when_only_held_nodes_are_left(dags):
    dags.add_hog()
    dags.write("hog.sub", "executable = hog\narguments = 180 0.3\nrequest_memory = 128\nqueue\n")
    dags.write("inner.dag", "JOB H hog.sub\n")
    dags.write("w.dag", chain("A", "B") + "SUBDAG EXTERNAL S inner.dag\nJOB C node.sub\nPARENT S CHILD C\n")
    report = dags("run", "w.dag", status=1).stdout
    assert started(dags) == ["A", "B"] and "2 of 4 nodes are done" in report
    dags(*re.search(r"plimsoll (release \S+ --memory \w+)", report)[1].split())
    assert exit_code(dags) == 0


def test_interrupting_run_removes_the_dag(dags):
    dags.write("B.gate", "")
    dags.write("w.dag", chain("A", "B"))
    with dags.start("run", "w.dag") as run:
        await_start(dags, "B")
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert run.returncode == 1 and done_in_rescue(dags) == ["A"]
    assert not dags("q", "-af", "ClusterId").stdout


@pytest.mark.parametrize("text, line, cause", [
    ("JOB A a\nJOB A b\n", 2, "already a node A"),
    ("JOB Alpha a\nPARENT Alpha CHILD Alpah\n", 2, "did you mean Alpha?"),
    ("JOB A a\nJOB B a\nJOB C a\nPARENT A CHILD B\nPARENT C CHILD A\nPARENT B CHILD C\n", 5, "A -> B -> C -> A"),
    ("JOB A a\nJOB B a\nPARENT A B CHILD A B\n", 3, "cycle"),
    ("JOB A a # why\n", 1, "a comment needs a line of its own"),
    ("JOB A a\nRETYR A 1\n", 2, "did you mean RETRY?"),
    ("JOB A a\nRETRY A -1\n", 2, "must be from 0"),
    ('JOB A a\nVARS A x="1\n', 2, "never closed"),
    ('JOB A a\nVARS A x="1", y="2"\n', 2, "parted by blanks"),
    ('JOB A a\nVARS A x="1",y="2"\n', 2, "the form is"),
    ('JOB A a\nVARS A x="1"\u00a0y="2"\n', 2, "space"),
    ("JOB A a\nVARS A x=\u201c1\u201d\n", 2, "typographic quote"),
    ("JOB\u00a0A a\n", 1, "space"),
    ("JOB A a\nFINAL F a\nPARENT A CHILD F\n", 3, "FINAL"),
    ("JOB A {\nexecutable = x\n", 1, "ends this description"),
    ("\nINCLUDE absent.dag\n", 2, "absent.dag"),
    ("SPLICE A w.dag\nSPLICE B w.dag\n", 1, "name itself"),
    ("PROVISIONER P a\n", 1, "PROVISIONER"),
])
def test_a_mistake_is_placed_and_nothing_is_written(plimsoll, text, line, cause):
    plimsoll.write("w.dag", text)
    message = plimsoll("submit-dag", "-no_submit", "w.dag", status=1).stderr
    assert f"w.dag:{line}:" in message and cause in message
    assert os.listdir(plimsoll.work) == ["w.dag"]


def test_a_dag_as_people_save_it(dags):
    dags.write("my dir/a b.sub", "executable = ../node\narguments = $(JOB)$(x)\ninitialdir = ..\nqueue\n")
    dags.write("é $(w).dag", '\ufeffparent\tÅ child B\r\n\r\n job Å "a b.sub" dir "my dir"\r\nJob B \\\r\n node.sub\r\n'
                             'vars Å x = "1"')
    dags("submit-dag", "é $(w).dag")
    assert exit_code(dags, "é $(w).dag") == 0
    assert started(dags) == ["Å1", "B"]


def test_check_reads_each_node_with_its_vars(dags):
    dags.write("sub/sized.sub", "executable = node\nrequest_memory = $(size)\nqueue\n")
    dags.write("w.dag", 'JOB A sized.sub DIR sub\nVARS A size="1GB"\nJOB B sized.sub DIR sub\nVARS B size="1 +"\n'
                        "JOB C absent.sub\nJOB D {\n  executable = node\n  periodic_hold = (\n// why\n}\n"
                        "MAXJOBS none 0\nSCRIPT PRE A absent.sh\n")
    findings = json.loads(dags("check", "--json", "w.dag", status=1).stdout)
    assert sorted((each["file"], each["line"], each["severity"]) for each in findings) == [
        ("w.dag", 4, "error"), ("w.dag", 5, "error"), ("w.dag", 8, "error"), ("w.dag", 11, "warning"),
        ("w.dag", 12, "error")]


CORPUS = sorted((SHARED / "corpus" / "dag").glob("*.dag"))


def ours_accepts(plimsoll, text):
    plimsoll.write("w.dag", text)
    return plimsoll("submit-dag", "-f", "-no_submit", "w.dag", status=None).returncode == 0


@pytest.mark.skipif(not CORPUS, reason="there is no corpus beside the project")
def test_real_dags_are_accepted(plimsoll):
    assert all(ours_accepts(plimsoll, path.read_bytes()) for path in CORPUS)


@pytest.mark.full
def test_dags_parse_as_condor_dag_checker_says(plimsoll):
    texts = [path.read_text() for path in CORPUS] + ["", "NODE A a\n", "JOB A+B a\n", "JOB parent a\n", "JOB A\n"]
    texts += ["JOB A a\n" + line + "\n" for line in [
        "JOB A.B a DONE NOOP DIR x", "VARS A x=1", "VARS A x='a b'y=\"2\"", 'VARS A queued="1"', "VARS A", "DONE B",
        "PARENT A CHILD A", "PARENT A", "PARENT CHILD A", "RETRY A", "RETRY A 1 UNLESS-EXIT", "PRIORITY A x",
        "ABORT_DAG_ON A 1", "ABORT-DAG-ON A 1 RETURN 256", "PRE-SKIP A 1", "SCRIPT PRE A", "SCRIPT MID A x",
        "SCRIPT DEFER 1 2 DEBUG f ALL POST ALL_NODES x y", "JOB B @=x\nexecutable = a\n@x", "JOB B {\n} NOOP",
        "FINAL F a\nFINAL G a", "SUBDAG B b.dag", "MAXJOBS c -1", "CATEGORY A", "ENV GET A B", "ENV PUT A"]]
    for text in texts:
        ours = ours_accepts(plimsoll, text)
        assert ours == (condor_tool("condor_dag_checker", "w.dag", cwd=plimsoll.work).returncode == 0), text
