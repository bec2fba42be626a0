"""What the pool logs besides a job's own events: attributes, clusters, warnings and each run's ad."""
import re

import pytest

from harness import condor_tool, eventually

ASKED = "Word, JobStatus Half,Yes, Absent"
ATTRIBUTES = ['+Word = "a \\"b\\""', "+Half = 1 / 2.0", "+Yes = true"]


def kinds(text):
    return [kind for kind in re.findall(r"(?m)^(\d{3}) \(", text) if kind != "006"]


def test_attributes_follow_each_event(pool):
    pool.run("", *ATTRIBUTES, job_ad_information_attrs=ASKED)
    log = pool.plimsoll.read("jobs.log")
    found = re.findall(r"TriggerEventTypeNumber = ([015])\nWord = (.*)\nJobStatus = (\d)\n"
                       r"Half = 5.0+E-01\nYes = true\n", log)
    assert found == [(kind, '"a \\"b\\""', status) for kind, status in ("01", "12", "52")]
    assert "Absent" not in log
    assert pool.plimsoll("history", "-userlog", "jobs.log", "-af", "ExitCode").stdout == "0\n"


def test_the_pools_log_has_one_header(pool):
    pool.configure(EVENT_LOG=pool.work / "all.log")
    pool.run("")
    pool.run("")
    log = pool.plimsoll.read("all.log")
    assert kinds(log) == ["008", *["000", "001", "005"] * 2] and " Global JobLog: ctime=" in log
    assert pool.plimsoll("history", "-userlog", "all.log", "-af", "ClusterId").stdout == "1\n2\n"


def test_a_cluster_that_is_let_in_by_degrees_says_when_it_is_over(pool):
    pool.submit("", max_materialize=1, queue=2)
    eventually(lambda: "036 (001.-01.000)" in pool.plimsoll.read("jobs.log"))
    assert kinds(pool.plimsoll.read("jobs.log")) == ["035", *["000", "001", "005"] * 2, "036"]
    pool.plimsoll("wait", "jobs.log")


@pytest.mark.full
@pytest.mark.parametrize("xml", ["false", "true"])
def test_htcondor_reads_them_all(pool, xml):
    pool.configure(EVENT_LOG=pool.work / "all.log", EVENT_LOG_USE_XML=xml, EVENT_LOG_JOB_AD_INFORMATION_ATTRS=ASKED)
    pool.plimsoll.write("job.sh", "#!/bin/sh\n/bin/sleep 600 &\n")
    pool.submit("", *ATTRIBUTES, executable="job.sh", max_materialize=1)
    eventually(lambda: "Cluster removed" in pool.plimsoll.read("jobs.log"))
    pool.plimsoll("off")
    read = condor_tool("python3", "-c", "import htcondor2\nfor e in htcondor2.JobEventLog('all.log').events(0):\n"
                       "    print(int(e.type), e.get('Word'))", cwd=pool.work).stdout.splitlines()
    assert [line.split()[0] for line in read if line.split()[0] not in ("6", "28")] == "8 35 0 1 21 5 36".split()
    assert {line for line in read if line.startswith("28")} == {'28 a "b"'}


def test_what_a_job_left_running_is_a_warning_of_the_starter(pool):
    pool.plimsoll.write("job.sh", "#!/bin/sh\n/bin/sleep 600 &\n")
    pool.run("", executable="job.sh")
    assert re.search(r"021 .* Warning from starter on slot1_1@.*\n\tkilled what", pool.plimsoll.read("jobs.log"))


def test_the_bytes_transferred(pool):
    pool.plimsoll.write("in", "x" * 5000)
    pool.run("in out", executable="/bin/cp", transfer_executable="false", should_transfer_files="yes",
             transfer_input_files="in")
    log = pool.plimsoll.read("jobs.log")
    assert "\t5000  -  Run Bytes Sent By Job\n\t5000  -  Run Bytes Received By Job\n" in log


def test_each_run_leaves_its_ad(pool):
    assert "JOB_EPOCH_HISTORY" in pool.plimsoll("history", "-epochs", status=None).stderr
    pool.configure(JOB_EPOCH_HISTORY=pool.work / "epochs", JOB_EPOCH_HISTORY_DIR=pool.work)
    pool.run("exit:3", max_retries=2, status=1)
    pool.plimsoll("off")
    shown = pool.plimsoll("history", "-epochs", "-af", "RunInstanceId", "NumJobStarts", "ExitCode", "RequestMemory")
    assert shown.stdout == "2 3 3 128\n1 2 3 128\n0 1 3 128\n"
    assert pool.plimsoll.read("job.runs.1.0.ads") == pool.plimsoll.read("epochs")
