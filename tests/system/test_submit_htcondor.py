"""The file that `submit --htcondor` sends, and the ladder that it puts into a job's ad."""
import re
import shutil
import subprocess

import pytest

from canned_schedd import CannedSchedd, Expr
from harness import PLIMSOLL

STATIC = PLIMSOLL.with_name("plimsoll-static")


@pytest.fixture
def schedd(plimsoll):
    """Any file will do as the guard, since none runs."""
    plimsoll.program = shutil.copy(PLIMSOLL, plimsoll.work / "plimsoll")
    plimsoll.write("plimsoll-static", "#!/bin/sh\n")
    plimsoll.write("job", "#!/bin/sh\n")
    return CannedSchedd(plimsoll, largest_mb=8192)


def send(schedd, text, *flags, status=0):
    schedd.plimsoll.write("a.sub", text)
    return schedd.plimsoll("submit", "--htcondor", "a.sub", *flags, status=status, executable=schedd.plimsoll.program)


def jobs_sent(schedd, text, *flags):
    """The ads that the file makes, as plimsoll's own submit reads it."""
    send(schedd, text, *flags)
    said = schedd.plimsoll("submit", "-verbose", "-dry-run", "/dev/null", "submitted").stdout
    return [{name: Expr(value) for name, value in re.findall(r"^(\w+) = (.*)$", ad, re.M)}
            for ad in said.split("** Proc")[1:]]


@pytest.mark.parametrize("lines, ladder", [
    ("request_memory = auto", [128, 512, 2048, 4096, 8192]),
    ("", [128, 512, 2048, 4096, 8192]),
    ("request_memory = 1GB, 4GB", [1024, 4096]),
    ("request_memory = 1GB\nretry_request_memory = 2GB, 3GB, 64GB", [1024, 2048, 3072, 8192]),
    ("request_memory = 1GB\nretry_request_memory = RequestMemory * 3", [1024, 3072, 8192]),
    ("request_memory = 1GB\nretry_request_memory_max = 6GB", [1024, 6144]),
    ("request_memory = 1GB\nretry_request_memory_increase = 1GB\nretry_request_memory_max = 3GB", [1024, 2048, 3072]),
    ("request_cpus = 2\nrequest_memory = 500 * RequestCpus\nretry_request_memory = 2GB", [1000, 2048]),
])
@pytest.mark.parametrize("stop", ["guard", "cgroup", "schedd"])
def test_a_job_climbs_each_form_of_ladder_to_its_end(schedd, lines, ladder, stop):
    [job] = jobs_sent(schedd, f"executable = job\n{lines}\nqueue\n")
    assert "TransformOnEvict" not in job
    requests, goes_on = [int(schedd.evaluate(job, "RequestMemory")[0])], "true"
    while goes_on == "true":
        mb = requests[-1]
        job.update(JobStatus=5, MemoryProvisioned=mb, NumJobStarts=len(requests), NumHolds=3 * len(requests), **{
            "guard": dict(HoldReasonCode=3, HoldReasonSubCode=102, HoldReason="stopped", JobCurrentStartDate=mb,
                          ChirpPlimsollStop=Expr(f"[Run = {mb}; Used = {mb + 1}; Limit = {mb}]")),
            "cgroup": dict(HoldReasonCode=34, HoldReasonSubCode=0, MemoryUsage=4,
                           HoldReason=f"Job has gone over cgroup memory limit of {mb} megabytes."),
            "schedd": dict(HoldReasonCode=26, HoldReasonSubCode=42, HoldReason="rule 7", MemoryUsage=mb + 9),
        }[stop])
        request, goes_on = schedd.evaluate(job, "RequestMemory", "PeriodicRelease")
        requests += [int(request)] * (goes_on == "true")
    assert requests == ladder


def test_no_other_hold_is_released(schedd):
    [job] = jobs_sent(schedd, "executable = job\nrequest_memory = 128, 512\nqueue\n")
    job.update(JobStatus=5, MemoryProvisioned=128, NumJobStarts=1, NumHolds=1, HoldReasonSubCode=0)
    for code, reason, usage in ((1, "memory", 200), (26, "ran too long", 200), (26, "wasted memory", 5), (13, "", 200)):
        held = {**job, "HoldReasonCode": code, "HoldReason": reason, "MemoryUsage": usage}
        assert schedd.evaluate(held, "PeriodicRelease") == ["false"]


def test_the_users_text_and_rules_are_kept(schedd):
    text = ("executable = job\noutput = $(executable).out\narguments = -Xmx$(request_memory)\nrequest_memory = 100\n"
            "use_oauth_services = box\nperiodic_hold = NumJobStarts > $(Process)\nperiodic_hold_reason = \"mine\"\n"
            "+PeriodicRelease = HoldReasonCode == 13\nqueue 2\n")
    sent = send(schedd, text, "-dry-run").stdout
    assert re.sub(r"\n# Added by plimsoll\n(.+\n)+\n", "", sent) == text
    assert "condor_submit" not in schedd.calls() and not (schedd.plimsoll.work / ".plimsoll").exists()

    job = jobs_sent(schedd, text)[1]
    work = schedd.plimsoll.work
    assert schedd.evaluate({**job, "NumJobStarts": 2, "HoldReasonCode": 13}, "Out", "Args", "PlimsollCmd",
                           "TransferInput", "PeriodicHold", "PeriodicHoldReason", "PeriodicRelease") == [
        '"job.out"', '"-Xmx100"', f'"{work}/job"', f'"{work}/job"', "true", '"mine"', "true"]
    assert job["Cmd"].strip('"') == str(next(work.glob(".plimsoll/*/plimsoll-job")))


def test_each_job_and_statement_has_its_own_ladder_and_inputs(schedd):
    for name in ("a", "b"):
        schedd.plimsoll.write(name, "#!/bin/sh\n")
    jobs = jobs_sent(schedd, "executable = job\ntransfer_input_files = a\nrequest_memory = $(mb)\n"
                             "retry_request_memory = 1GB\nqueue 2 mb in (100, 200)\n"
                             "executable = b\nrequest_memory = 300\nretry_request_memory =\nqueue\n")
    assert [job["PlimsollLadder"] for job in jobs] == ["{ 100,1024 }"] * 2 + ["{ 200,1024 }"] * 2 + ["{ 300 }"]
    assert jobs[-1]["TransferInput"] == f'"a,{schedd.plimsoll.work}/b"'


def test_the_command_line_is_honoured(schedd):
    [job] = jobs_sent(schedd, "executable = job\nrequest_memory = 64\n", "-append", "request_memory = $(mb), 1GB",
                      "-terse", "-batch-name", "x=y", "-queue", "mb", "in", "200")
    assert job["PlimsollLadder"] == "{ 200,1024 }"
    assert schedd.calls("condor_submit") == [["-terse", "-batch-name", "x=y", "/dev/stdin"]]


@pytest.mark.parametrize("line, cause", [
    ("container_image = osdf:///a/b.sif", "container"),
    ("universe = local", "local universe"),
    ('requirements = OpSys == "WINDOWS"', "another platform"),
    ("executable = job.$$(Arch)", "chosen at the match"),
    ("arguments = $(transfer_input_files)", "refers to"),
])
def test_a_job_that_cannot_be_wrapped_goes_plain_with_its_ladder(schedd, line, cause):
    said = send(schedd, f"executable = job\nrequest_memory = auto\n{line}\nqueue\n").stderr
    sent = schedd.plimsoll.read("submitted")
    assert cause in said and f"\n{line}\n" in sent and "MY.Cmd" not in sent and "MY.PlimsollLadder" in sent


def test_a_mistake_in_a_ladder_sends_nothing(schedd):
    said = send(schedd, "executable = job\nrequest_memory = 1GB\nretry_request_memory = 4GB, 2GB\nqueue\n", status=1)
    assert "a.sub:3" in said.stderr and "condor_submit" not in schedd.calls()


def test_a_file_that_only_htcondor_can_read_goes_as_it_is(schedd):
    text = "use template : TheSites\nqueue\n"
    assert "goes as it is" in send(schedd, text).stderr and schedd.plimsoll.read("submitted") == text


def test_inline_descriptions_move_into_files(schedd, plimsoll):
    plimsoll.write("a.dag", "SUBMIT-DESCRIPTION shared {\n executable = job\n}\nJOB A shared DIR .\n"
                            "JOB B @=end\n executable = other\n@end\nPARENT A CHILD B\n")
    plimsoll("submit", "--htcondor", "a.dag", "-maxjobs", 2, executable=plimsoll.program)
    assert schedd.calls("condor_submit_dag") == [["a.plimsoll.dag", "-maxjobs", "2"]]
    first, second, last = [line.split() for line in plimsoll.read("a.plimsoll.dag").splitlines()]
    assert (first[3:], last) == (["DIR", "."], ["PARENT", "A", "CHILD", "B"])
    assert [plimsoll.read(line[2]).strip() for line in (first, second)] == ["executable = job", "executable = other"]


@pytest.mark.skipif(not STATIC.exists(), reason="this build has no plimsoll-static")
def test_a_guard_that_cannot_report_leaves_the_job_to_htcondor(plimsoll):
    guard = shutil.copy(STATIC, plimsoll.work / "plimsoll-job")
    plimsoll.add_hog()
    (plimsoll.work / "hog").chmod(0o644)
    plimsoll.write(".job.ad", 'PlimsollCmd = "/elsewhere/hog"\nPlimsollTransferCmd = true\nJobCurrentStartDate = 1\n'
                              "PeriodicHold = PlimsollRunWasStopped\n")
    plimsoll.env["_CONDOR_MACHINE_AD"] = str(plimsoll.write(".machine.ad", "Memory = 16\n"))
    assert subprocess.run([guard, "50", "0"], cwd=plimsoll.work, env=plimsoll.env).returncode == 0


@pytest.mark.parametrize("source", ["rows.csv", "cat rows.csv |"])
@pytest.mark.parametrize("default", ["", "mem = 100"])
def test_requests_from_the_columns_of_a_table(schedd, source, default):
    schedd.plimsoll.write("rows.csv", "\ufeffname,mem\r\na,1GB\r\nb,3GB\r\n")
    jobs = jobs_sent(schedd, f"executable = job\n{default}\nrequest_memory = $(mem)\nretry_request_memory = 8GB\n"
                             f"queue from table {source}\n")
    assert [int(schedd.evaluate(job, "RequestMemory")[0]) for job in jobs] == [1024, 3072]
