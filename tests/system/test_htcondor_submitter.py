"""A plain submitter on real HTCondor, with plimsoll-static alone: `run --htcondor`, `submit --htcondor` and `tend`."""
import json
import shutil

import pytest

from at_once import at_once
from harness import PATIENCE_S, PLIMSOLL, CondorPool, build_hog, eventually

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

# The site holds with a subcode and a reason of its own. No job inherits another's larger slot.
SITE = """
NUM_CPUS = 24
MEMORY = 8192
CLAIM_WORKLIFE = 0
PERIODIC_EXPR_INTERVAL = 2
STARTER_INITIAL_UPDATE_INTERVAL = 2
STARTER_UPDATE_INTERVAL = 2
PID_SNAPSHOT_INTERVAL = 1
SYSTEM_PERIODIC_HOLD = JobStatus == 2 && MemoryUsage > RequestMemory
SYSTEM_PERIODIC_HOLD_SUBCODE = 42
SYSTEM_PERIODIC_HOLD_REASON = "see rule 7"
DAGMAN_USE_STRICT = 0
DAGMAN_USER_LOG_SCAN_INTERVAL = 1
"""

JOB = """#!/bin/sh
echo partial > result
./hog "$1" 0.2 && echo "whole $2" > result
"""

# It goes on until it has the memory that it uses, so HTCondor's samples cannot miss it.
UNTIL_IT_FITS = """#!/bin/sh
[ "$(sed -n 's/^RequestMemory = //p' "$_CONDOR_JOB_AD")" -gt "$1" ] || exec {hog} "$1" 600
"""


class Submitter:
    def __init__(self, condor):
        self.condor, self.work = condor, condor.work
        self.program = shutil.copy(PLIMSOLL.with_name("plimsoll-static"), condor.base)
        self.hog = shutil.copy(build_hog(), self.work)
        self.write("job", JOB)
        self.write("until-it-fits", UNTIL_IT_FITS.format(hog=self.hog))

    def write(self, name, text):
        (self.work / name).write_text(text)
        (self.work / name).chmod(0o755)
        return name

    def __call__(self, *args, status=0):
        return self.condor(self.program, *args, status=status, timeout=PATIENCE_S)

    def finished(self, constraint, count, *attributes):
        def rows():
            lines = self.condor("condor_history", "-constraint", constraint, "-af", *attributes).stdout.splitlines()
            return len(lines) == count and sorted(lines)
        return eventually(rows, f"the end of {constraint}")


@pytest.fixture(scope="module")
def me(tmp_path_factory):
    site = tmp_path_factory.mktemp("site") / "site.conf"
    site.write_text(SITE)
    with CondorPool(site) as condor:
        yield Submitter(condor)


def run_climbs_a_ladder_and_fetches_no_output_of_a_stopped_run(me):
    me.write("run.sub", "executable = job\narguments = \"$(mb) 'a b'\"\ntransfer_input_files = hog\n"
                        "should_transfer_files = yes\ntransfer_output_remaps = \"result = result.$(mb)\"\n"
                        "max_retries = 0\non_exit_hold = ExitBySignal\nrequest_memory = 128\n"
                        "retry_request_memory = 256\nqueue mb in 50 200 300\n")
    said = me("run", "--htcondor", "run.sub", status=1).stdout
    assert "2 succeeded, 1 held" in said and "limit of 256 megabytes" in said and "plimsoll tend " in said
    assert {path.name: path.read_text() for path in me.work.glob("result.*")} == {
        "result.50": "whole a b\n", "result.200": "whole a b\n"}

    me.write("history", me.condor("condor_history", "-long", "-constraint", 'regexp("/job$", PlimsollCmd)').stdout)
    [group] = json.loads(me("advise", "--json", "--jobs", "history").stdout)["groups"]
    assert group["group"].startswith(f"{me.work}/job")
    assert [job["peak_mb"] // 10 for job in group["job_list"]] == [5, 20]


def a_ladder_goes_on_alone_with_the_guard_and_without(me):
    me.write("auto.sub", "executable = hog\narguments = 300 0.2\nrequest_memory = auto\n+Case = \"auto\"\nqueue\n")
    me.write("plain.sub", "executable = until-it-fits\narguments = 300\nrequest_memory = 128, 256, 512, 1024\n"
                          "+Case = \"plain\"\n+Inputs = \"$(transfer_input_files)\"\nqueue\n")
    me("submit", "--htcondor", "auto.sub")
    assert "without the guard" in me("submit", "--htcondor", "plain.sub").stderr
    for case in ("auto", "plain"):
        assert me.finished(f'Case == "{case}"', 1, "ExitCode", "MemoryProvisioned") == ["0 512"]


def a_program_that_cannot_be_run_is_held(me):
    me.write("absent.sub", "executable = /absent\ntransfer_executable = false\nqueue\n")
    assert "is held: cannot run /absent" in me("run", "--htcondor", "absent.sub", status=1).stdout
    me.write("refused.sub", "executable = absent\nqueue\n")
    assert "absent" in me("run", "--htcondor", "refused.sub", status=2).stderr


def the_nodes_of_a_dag_are_guarded(me):
    me.write("node.sub", "executable = hog\narguments = $(mb) 0.2\nrequest_memory = 128, 512\nqueue\n")
    me.write("guarded.dag", 'JOB A node.sub\nVARS A mb="200"\n'
                            "JOB B {\n executable = hog\n arguments = 20 0\n request_memory = auto\n}\n")
    said = me("run", "--htcondor", "guarded.dag").stdout
    assert "node A  retried with more than 128 MB" in said and "2 of 2 nodes are done" in said, said


def tend_sees_a_plain_dag_to_its_end(me):
    me.write("tended.sub", "executable = until-it-fits\narguments = 200\nrequest_memory = 128\nqueue\n")
    me.write("tended.dag", "JOB A tended.sub\nJOB B tended.sub\nPARENT A CHILD B\n")
    manager = me.condor("condor_submit_dag", "tended.dag").stdout.split("cluster ")[1].split(".")[0]
    assert "held for memory" in me("tend", manager).stdout
    assert me.finished(f"ClusterId == {manager}", 1, "ExitCode") == ["0"]
    assert me.finished(f"DAGManJobId == {manager}", 2, "DAGNodeName", "ExitCode") == ["A 0", "B 0"]


def a_shrunk_job_returns_to_its_request_alone(me):
    me.write("roomy.sub", "executable = hog\narguments = $(mb) 6\nrequest_memory = 1024\nrequirements = $(go)\n"
                          "queue mb, go from (\n50, true\n50, true\n400, MY.PlimsollShrunkAt > 0\n)\n")
    cluster = me.condor("condor_submit", "-terse", "roomy.sub").stdout.split(".")[0]
    me.finished(f"ClusterId == {cluster}", 2, "ProcId")
    assert "from 1 GB to 128 MB" in me("tend", "--once", "--shrink", cluster).stdout
    me.condor("condor_reschedule")
    assert me.finished(f"ClusterId == {cluster} && ProcId == 2", 1, "NumJobStarts", "MemoryProvisioned") == ["2 1024"]


CASES = [run_climbs_a_ladder_and_fetches_no_output_of_a_stopped_run, a_ladder_goes_on_alone_with_the_guard_and_without,
         a_program_that_cannot_be_run_is_held, the_nodes_of_a_dag_are_guarded, tend_sees_a_plain_dag_to_its_end,
         a_shrunk_job_returns_to_its_request_alone]


@pytest.fixture(scope="module")
def outcomes(me):
    yield from at_once(CASES, lambda case: case(me))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_on_a_real_pool(outcomes, case):
    outcomes[case].result()
