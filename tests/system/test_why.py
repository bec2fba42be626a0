"""`plimsoll why`, on HTCondor's own ads and on the pool."""
import pytest

from harness import TESTS, eventually

SAMPLES = TESTS / "samples"
GLIDEIN = TESTS / "scenarios" / "glidein-policy"


def why_of(plimsoll, ad, config=""):
    plimsoll.config.write_text(config)
    return plimsoll("why", "7.0", "--jobs", "-", "--now", 2000, input=f"ClusterId = 7\nProcId = 0\n{ad}").stdout


def submit(plimsoll, lines):
    plimsoll("submit", plimsoll.write("job.sub", f"{lines}\nqueue\n"))


def await_status(plimsoll, job, status):
    eventually(lambda: plimsoll("q", job, "-af", "JobStatus").stdout == f"{status}\n", f"status {status}")


def test_the_clause_that_fired_is_shown_in_its_tree(plimsoll):
    ad = ("JobStatus = 3\nLastJobStatus = 2\nNumJobStarts = 1\nEnteredCurrentStatus = 1000\nRequestMemory = 512\n"
          'ImageSize = 325000\nImageSize_RAW = 307200\nRemoveReason = "by the system"\n')
    rule = "SYSTEM_PERIODIC_REMOVE = NumJobStarts > 10 || (JobStatus == 2 && ImageSize / 1024 >= 250) || false"
    assert why_of(plimsoll, ad, rule).replace(str(plimsoll.config), "CONFIG") == """\
Job 7.0 was removed  (at 1970-01-01 00:16:40, 16 min 40 s ago)

  Reason    by the system
  So far    1 start
  Memory    requests 512 MB

The rules, at the end of its last run

  SYSTEM_PERIODIC_REMOVE is true, so it removes the job  (CONFIG:1)
    true       any of
    false      ├─ NumJobStarts > 10                         NumJobStarts = 1
    true       └─ all of
    true          ├─ JobStatus == 2                         JobStatus = 2
    true          └─ ImageSize / 1024 >= 250                ImageSize = 307200  (300 against 250)

What to do next

  A removed job cannot come back: mend the cause and submit it again.
"""


@pytest.mark.parametrize("config, expected", [
    ("policy-fixed.conf", ["WANT_HOLD is true, so it holds the job", "(201 against 140.8)",
                           "condor_qedit 1.0 RequestMemory 256 ResidentSetSize 0", "--memory 256MB"]),
    ("policy.conf", ["PREEMPT could not be evaluated", "isDefined is not a ClassAd function", "plimsoll check"]),
    ("policy-unbracketed.conf", ["PREEMPT is true, but WANT_SUSPEND hides it", "keeps PREEMPT from acting"]),
])
def test_an_htcondor_job_under_each_glidein_policy(plimsoll, config, expected):
    text = plimsoll("why", "1.0", "--jobs", SAMPLES / "job-held.ad", "--config", GLIDEIN / config).stdout
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize("ad, config, expected", [
    ("JobStatus = 2\nMemoryUsage = 300\nPeriodicRemove = MemoryUsage > request_memory * 1.1", "",
     ["request_memory is undefined", "did you mean RequestMemory?", "left alone"]),
    ("JobStatus = 2\nPeriodicHold = MemoryUsage > 5", "", ["PeriodicHold has no value yet"]),
    ("JobStatus = 1\nRequestMemory = request_memory * 4", "", ["not a size", "condor_qedit 7.0 RequestMemory"]),
    ("JobStatus = 1\nRequirements = TARGET.Cpus > 0 && ProcId > 3", "", ["does not meet its Requirements"]),
    ("JobStatus = 1\nRequirements = TARGET.Cpus > 0", "", ["condor_q -better-analyze 7.0"]),
    ("JobStatus = 5\nHoldReasonCode = 1\nPeriodicRelease = true", "", ["a person held it", "condor_release 7.0"]),
    ("JobStatus = 5\nHoldReasonCode = 26\nLastJobStatus = 2\nMemoryUsage = 300\nRequestMemory = 1000",
     "SYSTEM_PERIODIC_HOLD = MemoryUsage > 250", ["A larger request will not help", "250 MB at most"]),
    ("JobStatus = 5\nHoldReasonCode = 34\nHoldReasonSubCode = 102\nMemoryUsage = 129\nMemoryProvisioned = 128\n"
     "RequestMemory = 512", "", ["raised already"]),
    ('JobStatus = 4\nExitCode = 3\nErr = "my errors"\nIwd = "/data"', "", ["exit code 3", "tail '/data/my errors'"]),
    ('JobStatus = 2\nMemoryProvisioned = 80\nMemoryTimeline = "500:1,40,80"', "", ["▁▅█  over 1.5 s"]),
    ('JobStatus = 1\nPlimsollWaitReason = "Priority"\nSlurmJobId = "12_3"', "", ["queue as 12_3: Priority"]),
    ('JobStatus = 5\nHoldReason = "a\x1b[2Jb"', "", ["a\\x1b[2Jb"]),
])
def test_each_answer(plimsoll, ad, config, expected):
    text = why_of(plimsoll, ad, config)
    assert [part for part in expected if part not in text] == [], text


def test_definitions_that_multiply_or_loop_are_cut_short(plimsoll):
    chain = "".join(f"A{i} = A{i + 1} || (A{i + 1} && B)\n" for i in range(14))
    assert "the tree is cut" in why_of(plimsoll, f"JobStatus = 2\nPeriodicHold = A0\n{chain}")
    assert "refers to itself" in why_of(plimsoll, "JobStatus = 2\nPeriodicHold = A\nA = B\nB = A\n")


def test_a_long_list_shows_only_the_clause_that_decides(plimsoll):
    rule = " || ".join(f'Owner == "u{i}"' for i in range(1000))
    text = why_of(plimsoll, 'JobStatus = 2\nOwner = "u700"', f"SYSTEM_PERIODIC_HOLD = {rule}")
    assert "999 are false and not shown" in text and text.count("Owner == ") == 1 and 'Owner == "u700"' in text


def test_a_job_that_is_not_there(plimsoll):
    assert "there is no job 9.0" in plimsoll("why", "9.0", status=1).stderr
    assert "is not a job" in plimsoll("why", "ada", status=2).stderr


def test_a_memory_hold_ends_with_a_command_that_mends_it(plimsoll):
    plimsoll.add_hog()
    submit(plimsoll, "executable = hog\narguments = 300 0\nrequest_memory = 100\nretry_request_memory = 200")
    await_status(plimsoll, "1.0", 5)
    text = plimsoll("why", "1").stdout
    assert "The memory limit is 256 MB" in text and "no step left" in text

    [command] = [line.split() for line in text.splitlines() if line.startswith("    plimsoll release")]
    plimsoll(*command[1:])
    eventually(lambda: "has completed, with exit code 0" in plimsoll("why", "1.0").stdout, "the job to complete")


def test_why_idle_jobs_do_not_start(plimsoll):
    plimsoll.config.write_text("MEMORY = 1024\nNUM_CPUS = 2\nSTART = TARGET.Banned =!= true\n")
    submit(plimsoll, "executable = /bin/sleep\narguments = 1000\nrequest_memory = 768")
    await_status(plimsoll, "1.0", 2)
    cases = [("requirements = TARGET.HasMagic", "TARGET.HasMagic is undefined"),
             ("+Banned = true", "START does not accept it"),
             ("request_memory = 4GB", "RequestMemory is 4096 MB, and the largest slot has 1024 MB"),
             ("request_memory = 512", "No room yet: RequestMemory is 512 MB, and 256 of 1024 MB are free")]
    for cluster, (line, expected) in enumerate(cases, start=2):
        submit(plimsoll, f"executable = /bin/true\n{line}")
        assert expected in plimsoll("why", cluster).stdout


def test_a_warn_only_rule_leaves_its_word_and_nothing_else(plimsoll):
    plimsoll.config.write_text("SYSTEM_PERIODIC_HOLD = JobStatus == 2\nPLIMSOLL_WARN_ONLY = SYSTEM_PERIODIC_HOLD\n")
    plimsoll("run", plimsoll.write("job.sub", "executable = /bin/true\nqueue\n"))
    text = plimsoll("why", "1.0").stdout
    assert "has completed" in text and "Warned    SYSTEM_PERIODIC_HOLD would hold this job" in text
