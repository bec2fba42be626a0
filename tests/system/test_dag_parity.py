"""DAGMan as its clients rely on it: its files, halting, its knobs, and its newer commands."""
import json
import re
import subprocess

import pytest

from gated_dags import await_start, chain, done_in_rescue, exit_code, hold, kill_manager, started, submit
from harness import PLIMSOLL, eventually

# Job N exits with the Nth word.
CODES = "shell = exit $(code)\nqueue code in {}\n"


def node_statuses(dags):
    text = dags.read("status") if (dags.work / "status").exists() else ""
    return {node: int(status) for node, status in re.findall(r'Node = "(.*)";\n  NodeStatus = (\d)', text)}


def jobstate(dags):
    return [line.split(" ", 1)[1] for line in dags.read("jobstate").splitlines()]


def test_the_status_metrics_and_dot_files(dags):
    dags.write("B.gate", "")
    dags.write("B.code", "3")
    dags.write("own", "DAGMAN_REPORT_GRAPH_METRICS = true\n")
    submit(dags, chain("A", "B", "C") + "NODE_STATUS_FILE status 0\nDOT w.dot UPDATE\nCONFIG own\n")
    eventually(lambda: node_statuses(dags) == {"A": 5, "B": 3, "C": 0})
    assert "DagStatus = 3;" in dags.read("status")
    (dags.work / "B.gate").unlink()
    assert exit_code(dags) == 1
    assert node_statuses(dags) == {"A": 5, "B": 6, "C": 7}
    for part in ("DagStatus = 6;", "NodesFutile = 1;", '"Job proc (3.0.0) failed with status 3"', "NextUpdate = 0;"):
        assert part in dags.read("status")
    wanted = {"exitcode": 1, "dagman_id": "1", "nodes": 3, "nodes_failed": 1, "nodes_succeeded": 1, "DagStatus": 2,
              "total_nodes_run": 2, "jobs_submitted": 2, "graph_height": 3, "graph_width": 1, "graph_num_edges": 2}
    assert wanted.items() <= json.loads(dags.read("w.dag.metrics")).items()
    assert '"A" -> "B";' in dags.read("w.dot") and 'label="B (E)"' in dags.read("w.dot")


def test_the_reports_on_nodes_that_are_noop_done_or_retried(dags):
    dags.write("R.code", "3")
    submit(dags, "JOB N node.sub NOOP\nJOB D node.sub DONE\nJOB R node.sub\nRETRY R 2\nPARENT N D CHILD R\n"
           "NODE_STATUS_FILE status\nJOBSTATE_LOG jobstate\n")
    assert exit_code(dags) == 1
    assert [line for line in jobstate(dags) if line.startswith("N")] == [
        "N SUBMIT 0.2147483647 - - 1", "N JOB_TERMINATED 0.2147483647 - - 1", "N JOB_SUCCESS 0 - - 1"]
    assert "failed with status 3 (after 2 node retries)" in dags.read("status")
    assert json.loads(dags.read("w.dag.metrics"))["nodes_succeeded"] == 2


def test_a_report_that_cannot_be_written_is_named(dags):
    submit(dags, chain("A") + "NODE_STATUS_FILE absent/status\n")
    assert exit_code(dags) == 0
    assert dags.read("w.dag.lib.err").count("absent/status") == 1


def test_the_jobstate_log_has_each_line_once_across_a_recovery(dags):
    dags.write("A.gate", "")
    dags.write("node.sub", '+pegasus_site = "local"\n' + dags.read("node.sub"))
    submit(dags, chain("A") + "SCRIPT PRE A /bin/true\nSCRIPT POST A /bin/false\nRETRY A 1\nJOBSTATE_LOG jobstate\n")
    eventually(lambda: (dags.work / "jobstate").exists() and "EXECUTE" in dags.read("jobstate"))
    kill_manager(dags)
    (dags.work / "A.gate").unlink()
    assert exit_code(dags) == 1
    lines = jobstate(dags)
    assert [line.split()[2] for line in lines if "***" in line] == [
        "DAGMAN_STARTED", "DAGMAN_STARTED", "RECOVERY_STARTED", "RECOVERY_FINISHED", "DAGMAN_FINISHED"]
    attempt = ("PRE_SCRIPT_STARTED -,PRE_SCRIPT_SUCCESS -,SUBMIT J,EXECUTE J,JOB_TERMINATED J,JOB_SUCCESS 0,"
               "POST_SCRIPT_STARTED J,POST_SCRIPT_TERMINATED J,POST_SCRIPT_FAILURE J").split(",")
    assert [re.sub(r"\d+\.0", "J", line) for line in lines if "***" not in line] == [
        f"A {step} local - {sequence}" for sequence in (1, 2) for step in attempt]


@pytest.mark.parametrize("cut_at", ["005 (", "001 (", "000 (", "008 ("])
@pytest.mark.parametrize("written", [2, 1, 0])
def test_the_jobstate_log_misses_no_line_when_the_store_is_ahead_of_the_nodes_log(dags, cut_at, written):
    """The manager stops with `written` of A's lines, and all of B's, in the file."""
    dags.write("A.gate", "")
    manager = submit(dags, "JOB A node.sub\nJOB B node.sub\nJOBSTATE_LOG jobstate\n")
    eventually(lambda: (dags.work / "jobstate").exists() and
               {"A EXECUTE 2.0 - - 1", "B JOB_SUCCESS 0 - - 2"} <= set(jobstate(dags)))
    hold(dags, manager)
    (dags.work / "A.gate").unlink()
    eventually(lambda: dags.read("w.dag.nodes.log").count("Job terminated") == 2)
    events = dags.read("w.dag.nodes.log")
    dags.write("w.dag.nodes.log", events[:events.index(cut_at if cut_at == "008 (" else f"{cut_at}002.")])
    lines = dags.read("jobstate").splitlines(keepends=True)
    unwritten = [line for line in lines if " A " in line][written:]
    dags.write("jobstate", "".join(line for line in lines if line not in unwritten))
    dags("release", manager)
    assert exit_code(dags) == 0
    for node in "AB":
        assert [line.split()[1] for line in jobstate(dags) if line.startswith(node)] == [
            "SUBMIT", "EXECUTE", "JOB_TERMINATED", "JOB_SUCCESS"]


def test_a_halted_dag_finishes_what_runs_and_leaves_a_rescue(dags):
    dags.write("A.gate", "")
    submit(dags, chain("A", "B") + "SCRIPT POST A node post\nFINAL F node.sub\nSCRIPT POST F node $DAG_STATUS\n")
    await_start(dags, "A")
    dags.write("w.dag.halt", "")
    (dags.work / "A.gate").unlink()
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "post", "F", "6"] and done_in_rescue(dags) == ["A"]
    dags("submit-dag", "w.dag")
    assert exit_code(dags) == 0
    assert started(dags)[4:] == ["B", "F", "0"]


def test_a_weak_parent_need_only_have_run(dags):
    dags.write("A.code", "1")
    submit(dags, "".join(f"JOB {name} node.sub\n" for name in "ABCDE") +
           "WEAK PARENT A CHILD B C\nPARENT A CHILD C\nWEAK PARENT C CHILD D\nPARENT B CHILD E\n")
    assert exit_code(dags) == 1
    assert started(dags) == ["A", "B", "E"] and done_in_rescue(dags) == ["B", "E"]


@pytest.mark.parametrize("tolerance, said", [("1 WAIT", "3 0,3,0,3"), ("2", "0 0,3,0,3"), ("50%", "0 0,3,0,3")])
def test_tolerance(dags, tolerance, said):
    dags.write("codes.sub", CODES.format("0 3 0 3"))
    submit(dags, f"JOB A codes.sub\nTOLERANCE A {tolerance}\n"
                 "SCRIPT DEBUG said STDOUT POST A /bin/echo $RETURN $EXIT_CODE_LIST\n")
    exit_code(dags)
    assert dags.read("said").splitlines()[-1] == said


@pytest.mark.parametrize("pre, said", [("true", "0 0:1 0 end\n"), ("false", "   end\n")])
def test_the_exit_codes_of_a_noop_node(dags, pre, said):
    submit(dags, f"JOB A node.sub NOOP\nSCRIPT PRE A /bin/{pre}\n"
                 "SCRIPT DEBUG said STDOUT POST A /bin/echo $EXIT_CODES $EXIT_CODE_COUNTS $EXIT_CODE_LIST end\n",
           "-AlwaysRunPost")
    assert exit_code(dags) == 0 and dags.read("said") == said


def test_splices_connect_by_their_pins(dags):
    dags.write("one.dag", "JOB A node.sub\nJOB B node.sub\nPIN_OUT A 1\nPIN_OUT B 2\n")
    dags.write("two.dag", "JOB C node.sub\nJOB D node.sub\nPIN_IN C 2\nPIN_IN D 1\n")
    dags.write("S+B.code", "1")
    submit(dags, "SPLICE S one.dag\nSPLICE T two.dag\nCONNECT S T\n")
    assert exit_code(dags) == 1
    assert sorted(started(dags)) == ["S+A", "S+B", "T+D"]
    dags.write("two.dag", "JOB C node.sub\nPIN_IN C 1\n")
    assert "2 PIN_OUT pins and the second 1" in dags("submit-dag", "w.dag", status=1).stderr


def test_the_outer_description_wins_and_an_inner_one_is_seen_outside(dags):
    def description(name, word):
        return f"SUBMIT-DESCRIPTION {name} {{\nexecutable = node\narguments = {word}\n}}\n"
    dags.write("inner.dag", description("d", "inner") + description("e", "shared") + "JOB A d\n")
    submit(dags, "SPLICE S inner.dag\nJOB B e\n" + description("d", "outer"))
    assert exit_code(dags) == 0
    assert sorted(started(dags)) == ["outer", "shared"]


@pytest.mark.parametrize("more, flags, runs, warns", [
    ("\nqueue", [], 1, False), ("queue 2\n", [], 1, True), ("queue 2\n", ["-SubmitMethod", "0"], 3, False)])
def test_a_node_is_its_first_queue_statement(dags, more, flags, runs, warns):
    dags.write("node.sub", dags.read("node.sub") + more)
    dags.write("w.dag", chain("A"))
    assert ("first queue statement" in dags("submit-dag", *flags, "w.dag").stderr) == warns
    assert exit_code(dags) == 0
    assert len(started(dags)) == runs


def test_what_a_manager_hands_to_its_nodes_and_theirs(dags):
    dags.config.write_text("SEVEN = 7\nDAGMAN_INHERIT_ATTRS = Tier\nDAGMAN_INHERIT_ATTRS_PREFIX = Top_\n")
    dags.write("own", "DAGMAN_DEFAULT_PRIORITY = $(SEVEN)\nDAGMAN_DEFAULT_NODE_LOG = @(DAG_DIR)/n.@(CLUSTER)\n")
    dags.write("sub.dag", chain("B"))
    submit(dags, chain("A") + 'SUBDAG EXTERNAL S sub.dag\nCONFIG own\nSET_JOB_ATTR Tier = "gold"\n',
           "-append", "accounting_group = lab", "-append", "batch_name = mine")
    assert exit_code(dags) == 0
    assert dags("history", "-constraint", "JobUniverse == 5", "-af", "JobPrio", "AcctGroup", "JobBatchName",
                "Top_Tier").stdout == "7 lab mine gold\n" * 2
    assert "DAG Node: A" in dags.read("n.1")


def test_a_knob_that_is_not_honoured_is_named(dags):
    dags.write("own", "DAGMAN_REMOVE_NODE_JOBS = true\nDAGMAN_PUT_FAILED_JOBS_ON_HOLD = true\n")
    dags.write("w.dag", chain("A") + "CONFIG own\n")
    for said in (dags("submit-dag", "-no_submit", "w.dag").stderr, dags("check", "w.dag", status=None).stdout):
        assert "own:2:1" in said and "ON_HOLD has no effect" in said and "REMOVE_NODE_JOBS" not in said


def test_a_node_that_is_held_too_often_is_removed(dags):
    dags.write("own", "DAGMAN_MAX_JOB_HOLDS = 2\n")
    dags.write("held.sub", "executable = /bin/true\non_exit_hold = true\nperiodic_release = NumHolds < 2\n")
    submit(dags, "JOB A held.sub\nCONFIG own\n")
    assert exit_code(dags) == 1


def test_a_dag_runs_again_from_a_save_point(dags):
    submit(dags, chain("A", "B", "C") + "SAVE_POINT_FILE B\n")
    assert exit_code(dags) == 0
    dags("submit-dag", "-load_save", "B-w.dag.save", "w.dag")
    assert exit_code(dags) == 0
    assert "".join(started(dags)) == "ABCBC"


def test_a_submit_file_that_was_written_for_condor_dagman(dags):
    dags.write("w.dag", chain("A", "B") + "SUBDAG EXTERNAL S sub.dag\nPARENT B CHILD S\n")
    dags.write("sub.dag", chain("C"))
    dags("submit", "-", input=f"""universe = scheduler
        executable = {PLIMSOLL.parent}/condor/condor_dagman
        getenv = true
        log = w.dag.dagman.log
        arguments = "-p 0 -f -l . -Lockfile w.dag.lock -AutoRescue 1 -DoRescueFrom 0 -Dag w.dag -MaxJobs 1 \\
            -Suppress_notification -CsdVersion $CondorVersion:' '25.7.2' '$ -Dagman condor_dagman"
        queue""")
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "B", "C"]


def test_an_abort_leaves_the_status_that_dagman_does(dags):
    dags.write("P.gate", "")
    dags.write("A.code", "5")
    submit(dags, chain("A", "B") + "JOB P node.sub\nSCRIPT PRE P node P\nABORT-DAG-ON A 5\nNODE_STATUS_FILE status\n")
    assert exit_code(dags) == 5
    assert node_statuses(dags) == {"A": 6, "B": 0, "P": 6} and "Was STATUS_PRERUN" in dags.read("status")


def test_under_htcondors_names_the_manager_is_condor_dagman(dags):
    dags.write("inner.dag", chain("A"))
    dags.write("w.dag", "SUBDAG EXTERNAL S inner.dag\n")
    subprocess.run([PLIMSOLL.parent / "condor" / "condor_submit_dag", "w.dag"], cwd=dags.work, env=dags.env, check=True)
    assert exit_code(dags) == 0
    programs = dags("history", "-constraint", "JobUniverse == 7", "-af", "Cmd").stdout.split()
    assert [program.rpartition("/")[2] for program in programs] == ["condor_dagman"] * 2


def test_the_status_of_nodes_that_a_halt_kept_from_starting(dags):
    dags.write("A.gate", "")
    submit(dags, chain("A", "B") + "JOB C node.sub\nPARENT A CHILD C\nSCRIPT PRE C /bin/true\nFINAL F node.sub\n"
           "NODE_STATUS_FILE status 0\n")
    await_start(dags, "A")
    dags.write("w.dag.halt", "")
    (dags.work / "A.gate").unlink()
    exit_code(dags)
    assert node_statuses(dags) == {"A": 5, "B": 0, "C": 6, "F": 5}


def test_a_rescue_file_does_not_undo_an_edit_of_retry(dags):
    dags.write("A.code", "3")
    submit(dags, chain("A") + "RETRY A 1\n")
    assert exit_code(dags) == 1
    submit(dags, chain("A") + "RETRY A 2\n")
    assert exit_code(dags) == 1 and started(dags) == ["A"] * 5


def values_of(dags, lines):
    """What a node's submit file gets as x and y."""
    dags.write("v.sub", "executable = /bin/true\ndescription = <$(x)|$(y)>\nqueue\n")
    submit(dags, f"JOB A v.sub\n{lines}\n")
    assert exit_code(dags) == 0
    return dags("history", "-constraint", "JobUniverse == 5", "-af", "JobDescription").stdout.strip()


@pytest.mark.parametrize("lines, values", [
    ('VARS A x="a "b" c" y=k"l m"n', '<a "b" c|k"l m"n>'),
    ('VARS A x="--set "k=v" z"y="b"', '<--set "k=v" z|b>'),
    (r'''VARS A x="a\.b\\c\"" y="it\'s"''', r'''<a\.b\c"|it\'s>'''),
    ("VARS A x=a\\b y=it's", "<a\\b|it's>"),
    ('VARS A in-file="1" x="2"', "<2|>"),
    ('VARS A x="a\\\n   b"\\\ny="c"', "<a b|c>"),
    ('VARS ALL_NODES APPEND x="1"\nVARS A x="2"', "<2|>"),
])
def test_vars_are_read_as_dagman_reads_them(dags, lines, values):
    assert values_of(dags, lines) == values


def test_the_forms_that_dagman_25_takes(dags):
    dags.write("a b.sub", dags.read("node.sub"))
    submit(dags, "// a comment\nJOB A 'a b.sub'\nJOB B node.sub\n"
                 "JOB C @=e\nexecutable = node\narguments @=end\nC\n@end\n@e\n"
                 "PARENT A\\\n  CHILD B CHILD C\nTOLERANCE A 50 %\nFINAL F node.sub DONE\n")
    assert exit_code(dags) == 0
    assert "".join(started(dags)) in ("ABCF", "ACBF")


def test_force_reaches_each_sub_dag_but_not_its_retries(dags):
    dags.write("B.code", "1")
    dags.write("middle.dag", "SUBDAG EXTERNAL I inner.dag\n")
    dags.write("inner.dag", chain("A", "B"))
    submit(dags, "SUBDAG EXTERNAL M middle.dag\nRETRY M 1\n")
    assert exit_code(dags) == 1 and "".join(started(dags)) == "ABB"
    dags("submit-dag", "-force", "w.dag")
    assert exit_code(dags) == 1 and "".join(started(dags)) == "ABB" * 2


def test_the_folder_of_logs_and_the_submit_method_reach_a_sub_dag(dags):
    dags.write("node.sub", dags.read("node.sub") + "queue\n")
    dags.write("inner.dag", chain("A"))
    (dags.work / "logs").mkdir()
    submit(dags, "SUBDAG EXTERNAL S inner.dag\n", "-outfile_dir", "logs", "-SubmitMethod", 0)
    assert exit_code(dags) == 0 and started(dags) == ["A", "A"]
    assert "node A" in dags.read("logs/inner.dag.dagman.out")


@pytest.mark.parametrize("name", ["w.dag.rescue001", "./w.dag.rescue001", "kept"])
def test_a_dag_starts_from_the_rescue_file_that_is_named(dags, name):
    dags.write(name, "DONE A\n")
    dags.write("w.dag.rescue002", "DONE A\nDONE B\n")
    submit(dags, chain("A", "B", "C"), "-RescueFile", name)
    assert exit_code(dags) == 0 and started(dags) == ["B", "C"]


@pytest.mark.parametrize("variables, values", [
    ('X=a|b; Y="c d"', 'a|b\n"c d"\n'), ("|X=a;b|Y=c d", "a;b\nc d\n"), ('"X=a""b Y=\'c d\'"', 'a"b\nc d\n')])
def test_env_set_takes_each_form_of_an_environment(dags, variables, values):
    submit(dags, f"JOB A node.sub NOOP\nENV SET {variables}\nSCRIPT DEBUG said STDOUT PRE A /usr/bin/printenv X Y Z\n",
           "-insert_env", "|Z=z")
    assert exit_code(dags) == 0 and dags.read("said") == values + "z\n"


def test_what_a_generator_repeats_or_prints_as_a_fraction(dags):
    dags.write("own", "")
    dags.write("last.code", "1")
    dags.write("w.dag", f"CONFIG own\nCONFIG {dags.work}/own\nJOB A d\nRETRY A 1.0\nPRIORITY A -2.5\n" + "".join(
        f"SUBMIT-DESCRIPTION d {{\n  // a comment\nexecutable = node\narguments = {word}\n}}\n"
        for word in ("first", "last")))
    said = dags("submit-dag", "w.dag").stderr
    assert said.count("fraction is dropped") == 1 and "replaces an earlier description d" in said
    assert exit_code(dags) == 1 and started(dags) == ["last", "last"]
    assert dags("history", "-constraint", "JobUniverse == 5", "-af", "JobPrio").stdout == "-2\n-2\n"
