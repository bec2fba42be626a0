"""What an HTCondor user types, on a live pool."""
import getpass
import json
import re
import subprocess

import pytest

from harness import PLIMSOLL, TESTS, eventually
from jobs import COMPLETED, HELD, IDLE, LONG_S, REMOVED, RUNNING, ads, await_states, submit
from processes import kill_service

USER = getpass.getuser()
STAYS_IDLE = "requirements = MY.Go =?= true"


@pytest.fixture(autouse=True)
def roomy_pool(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 4\nMEMORY = 4096\n")


def column(plimsoll, *args):
    return plimsoll("q", *args).stdout.split("\n")[:-1]


def test_reading_starts_nothing(plimsoll):
    assert "Total for all users: 0 jobs;" in plimsoll("q").stdout
    assert "Total for query: 0 jobs;" in plimsoll("q", "-totals").stdout
    assert plimsoll("history").stdout.split() == "ID OWNER SUBMITTED RUN_TIME ST COMPLETED CMD".split()
    assert plimsoll("off").stdout == "The pool is not running\n"
    assert not plimsoll.home.exists()


def test_each_form_of_naming_jobs(plimsoll):
    submit(plimsoll, STAYS_IDLE, count=3)
    submit(plimsoll, STAYS_IDLE, count=2)
    for command, answer, held in [
        (["hold", "1.1"], "Job 1.1 held", "1.1"),
        (["hold", "2"], "All jobs in cluster 2 have been held", "1.1 2.0 2.1"),
        (["release", USER], f'All jobs of user "{USER}" have been released', ""),
        (["hold", "-cons", "ProcId==1", "2"],
         "All jobs matching constraint ((ProcId==1) && (ClusterId == 2)) have been held", "2.1"),
        (["hold", "-all"], "All jobs have been held", "1.0 1.1 1.2 2.0 2.1"),
        (["release", "2", "1.0"], "Job 1.0 released\nAll jobs in cluster 2 have been released", "1.1 1.2"),
        (["rm", "1", "2"],
         "All jobs matching constraint (ClusterId == 1 || ClusterId == 2) have been marked for removal", ""),
    ]:
        assert plimsoll(*command).stdout == answer + "\n"
        assert plimsoll("q", "-hold", "-format", "%d.", "ClusterId", "-format", "%d ", "ProcId").stdout.strip() == held
    await_states(plimsoll, 1, REMOVED, REMOVED, REMOVED)


def test_complaints_change_nothing(plimsoll):
    submit(plimsoll, STAYS_IDLE)
    submit(plimsoll, "hold = true")
    for command, complaint in [
        (["hold", "2.0"], "\nJob 2.0 already held\n"),
        (["release", "1.0"], "\nJob 1.0 not held to be released\n"),
        (["release", "2.0", "--memory", "2x"], "\nJob 2.0 not held for memory\n"),
        (["release", "-all", "--memory", "auto"], "\nNo jobs are held for memory\n"),
        (["vacate-job", "1.0"], "\nJob 1.0 not running to be vacated\n"),
        (["rm", "99.0"], "\nJob 99.0 not found\n"),
        (["rm", "0.0"], "\nJob 0.0 not found\n"),
        (["rm", "0"], "\nCouldn't find/remove all jobs in cluster 0\n"),
        (["rm", 'x" || true || "'], "\nCouldn't find/remove all jobs of user"),
        (["rm", "x\\"], "user"),
        (["rm", ""], "\nCouldn't find/remove all jobs of user"),
        (["rm", "-constraint", ""], "cannot parse"),
        (["rm"], "You did not specify any jobs"),
        (["rm", "-all", "1"], "-all cannot be combined"),
        (["release", "2", "--memory", "0.5x"], "a factor above 1"),
    ]:
        refused = plimsoll(*command, status=1)
        assert complaint in refused.stderr and not refused.stdout
    assert column(plimsoll, "-af", "JobStatus") == [str(IDLE), str(HELD)]


def test_reasons_are_kept(plimsoll):
    submit(plimsoll, STAYS_IDLE)
    plimsoll("hold", "1", "-reason", "bad input", "-subcode", "7")
    assert re.search(rf" 1/7 +bad input \(by user {USER}\)\n", plimsoll("q", "-hold").stdout)
    plimsoll("rm", "1", "-reason", "no use")
    assert await_states(plimsoll, 1, REMOVED)[0]["RemoveReason"] == f"no use (by user {USER})"


def test_totals_from_the_tallies_agree_with_a_scan(plimsoll):
    submit(plimsoll, count=6)
    submit(plimsoll, "hold = true", count=2)
    await_states(plimsoll, 1, *[RUNNING] * 4, IDLE, IDLE)
    for who, total in [([], "8 jobs; 0 completed, 0 removed, 2 idle, 4 running, 2 held"),
                       (["2"], "2 jobs; 0 completed, 0 removed, 0 idle, 0 running, 2 held")]:
        for how in ([], ["-constraint", "true"]):
            assert f"Total for query: {total}" in plimsoll("q", "-totals", *who, *how).stdout


def test_a_batch_counts_what_is_done_and_what_is_still_to_come(plimsoll):
    submit(plimsoll, STAYS_IDLE, "max_materialize = 3", "batch_name = sweep", count=10)
    plimsoll("rm", "1.0")
    eventually(lambda: re.search(r"sweep .* 1 +_ +3 +10 1\.1-3\n", plimsoll("q").stdout), "the next job")


def test_a_dag_is_one_row_and_its_id_names_its_nodes(plimsoll):
    submit(plimsoll, "hold = true")
    plimsoll.write("two.dag", "JOB A job.sub\nJOB B job.sub\n")
    plimsoll("submit-dag", "two.dag")
    eventually(lambda: re.search(r"two\.dag\+2 .* 2 +2 3\.0 \.\.\. 4\.0\n", plimsoll("q", "2").stdout), "both nodes")
    assert re.findall(r"\|-\w", plimsoll("q", "-dag", "-nobatch").stdout) == ["|-A", "|-B"]
    assert "Total for query: 0 jobs" in plimsoll("q", "-totals", "2").stdout


def test_memory_is_shown_as_it_is_now(plimsoll):
    plimsoll.add_hog()
    plimsoll.write("job.sh", f"#!/bin/sh\n./hog 80 {LONG_S} &\nuntil [ -e gate ]; do sleep 0.02; done\n"
                             f"kill $!\nexec sleep {LONG_S}\n")
    submit(plimsoll, "executable = job.sh")
    eventually(lambda: column(plimsoll, "-af", "MemoryInUse >= 80") == ["true"], "the peak")
    plimsoll.write("gate", "")
    eventually(lambda: column(plimsoll, "-af", "MemoryInUse < 10 && MemoryUsage >= 80") == ["true"], "the fall")
    assert re.search(r" R  0 +8\d\.0 job.sh", plimsoll("q", "-nobatch").stdout)
    assert column(plimsoll, "-constraint", "MemoryUsage >= 80", "-af", "ProcId") == ["0"]
    assert column(plimsoll, "-constraint", "MemoryInUse >= 80", "-af", "ProcId") == []


def test_history_is_newest_first(plimsoll):
    for _ in range(3):
        await_states(plimsoll, submit(plimsoll, "arguments = 0"), COMPLETED)
    for flags, clusters in [([], "3 2 1"), (["-forwards", "-match", "2"], "1 2"), (["-since", "1"], "3 2"),
                            (["2.0"], "2"), (["-scanlimit", "2", "1", "2"], "2")]:
        assert plimsoll("history", *flags, "-af", "ClusterId").stdout.split() == clusters.split()
    assert re.search(rf"\n3\.0 +{USER[:14]} .* 0\+00:\d\d:\d\d C .* sleep 0\n", plimsoll("history").stdout)


def test_whole_ads_have_a_plain_global_id(plimsoll):
    await_states(plimsoll, submit(plimsoll, "arguments = 0"), COMPLETED)
    submit(plimsoll, "hold = true")
    assert [job["GlobalJobId"].split("#")[1] for job in ads(plimsoll).values()] == ["1.0", "2.0"]


def test_vacate_starts_a_job_again(plimsoll):
    submit(plimsoll)
    for starts, flags, word in [(1, [], "vacated"), (2, ["-fast"], "fast-vacated")]:
        eventually(lambda: column(plimsoll, "-run", "-af", "NumJobStarts") == [str(starts)], "a start")
        assert plimsoll("vacate-job", *flags, "1.0").stdout == f"Job 1.0 {word}\n"
    eventually(lambda: column(plimsoll, "-run", "-af", "NumJobStarts") == ["3"], "the third start")


def test_qedit(plimsoll):
    submit(plimsoll, STAYS_IDLE, "arguments = 0", count=2)
    assert plimsoll("qedit", "1", "RequestMemory", "2GB", "RequestDisk=1.5 MB", "JobPrio", "-5").stdout == "".join(
        f'Set attribute "{name}" for 2 matching jobs.\n' for name in ("RequestMemory", "RequestDisk", "JobPrio"))
    assert "lowers the RequestMemory of 1 job" in plimsoll("qedit", "1.1", "RequestMemory", '"1g"').stderr
    assert plimsoll("qedit", "-dry-run", USER, "JobPrio", "9").stdout.startswith('Can Set attribute "JobPrio" for 2')
    assert column(plimsoll, "-af", "RequestMemory", "RequestDisk", "JobPrio") == ["2048 1536 -5", "1024 1536 -5"]
    plimsoll.write("edits.ad", "Go = true\n")
    plimsoll("qedit", "-constraint", "ProcId == 1", "-edits", "edits.ad")
    await_states(plimsoll, 1, IDLE, COMPLETED)


def test_a_bad_edit_sets_nothing(plimsoll):
    submit(plimsoll, STAYS_IDLE)
    for edit, cause in [(["1", "A=1", "request_memory", "2GB"], "edit RequestMemory"),
                        (["1", "A=1", "B", "two words"], "illegal value for : B"),
                        (["1", "A=1", "RequestMemory", '"lots"'], "no slot can meet"),
                        (["1", "A=1", "RequestCpus", "-1"], "no slot can meet"),
                        (["1", "A=1", "a b", "1"], "illegal attribute-name"),
                        (["1", "A=1", "Owner", '"x"'], "Owner"),
                        (["9", "A=1"], "no job in the queue matches")]:
        refused = plimsoll("qedit", *edit, status=1).stderr
        assert cause in refused and "No attributes were set" in refused
    assert "A" not in ads(plimsoll)["1.0"]


def test_release_with_memory_takes_only_the_jobs_held_for_it(plimsoll):
    plimsoll.add_hog()
    submit(plimsoll, "executable = hog", f"arguments = 150 {LONG_S}", count=3)
    submit(plimsoll, "hold = true")
    await_states(plimsoll, 1, HELD, HELD, HELD)
    assert re.search(r"34/102 +3 1\.0 ", plimsoll("q", "-hold-codes").stdout)
    plimsoll("release", "1.0", "--memory", "1GB")
    plimsoll("release", "1.1", "--memory", "auto")
    assert plimsoll("release", "-all", "--memory", "2x").stdout == \
        "1 job(s) were held for memory and have been released\n"
    by_size, by_itself, by_factor, other = map(int, column(plimsoll, "-af", "RequestMemory"))
    assert (by_size, by_factor, other) == (1024, 256, 128) and by_itself > 128
    assert column(plimsoll, "2", "-af", "JobStatus") == [str(HELD)]


@pytest.mark.parametrize("form", ["log_xml = false", "log_xml = true"])
def test_wait_follows_a_log(plimsoll, form):
    submit(plimsoll, "log = job.log", form, "arguments = 0", "hold = true", count=3)
    assert plimsoll("wait", "-wait", "0", "job.log", status=1).stdout == "Time expired.\n"
    with plimsoll.start("wait", "-status", "job.log") as waiting:
        plimsoll("release", "1.0")
        assert plimsoll("wait", "job.log", "1.0").stdout == "All jobs done.\n"
        assert plimsoll("wait", "-num", "1", "job.log").stdout == "Specifed number of jobs (1) done.\n"
        plimsoll("rm", "1")
        told = waiting.communicate()[0]
    assert waiting.returncode == 0 and "1.0.0 completed\n" in told and told.endswith("aborted\nAll jobs done.\n")


def test_wait_outlasts_jobs_that_enter_the_queue_one_by_one(plimsoll):
    submit(plimsoll, "log = job.log", "arguments = 0", "max_materialize = 1", count=20)
    assert plimsoll("wait", "-status", "job.log").stdout.count("completed") == 20


def test_wait_restarts_a_service_that_crashed(plimsoll):
    plimsoll.write("job.sh", "#!/bin/sh\nuntil [ -e gate ]; do sleep 0.02; done\n")
    submit(plimsoll, "executable = job.sh", "log = job.log")
    eventually(lambda: "Job executing" in plimsoll.read("job.log"), "the start")
    kill_service(plimsoll)
    plimsoll.write("gate", "")
    assert plimsoll("wait", "job.log").stdout == "All jobs done.\n"


def test_wait_echoes_a_log_of_htcondors(plimsoll):
    echoed = plimsoll("wait", "-echo:json", TESTS / "samples" / "hold-release.log").stdout
    assert json.JSONDecoder().raw_decode(echoed)[0]["MyType"] == "SubmitEvent"
    assert plimsoll("wait", "absent.log", status=1).stderr == "Couldn't open absent.log: No such file or directory\n"


def test_status_shows_slots_and_the_meter(plimsoll):
    submit(plimsoll, "request_memory = 1GB")
    await_states(plimsoll, 1, RUNNING)
    assert plimsoll("status", "-af", "State", "Cpus", "Memory").stdout == "Unclaimed 3 3072\nClaimed 1 1024\n"
    shown = plimsoll("status").stdout
    assert re.search(r"Total +2 +0 +1 +1 ", shown) and re.search(r"Memory meter: (procfs|cgroup).* \(.+\)", shown)
    assert "undefined" not in shown and "?" not in shown


def test_a_refused_reconfig_keeps_the_old_config(plimsoll):
    plimsoll.config.write_text("MEMORY = 2048\n")
    submit(plimsoll)
    plimsoll.config.write_text("MEMORY = 1024\nSYSTEM_PERIODIC_HOLD = isDefined(Owner)\n")
    assert "config:2" in plimsoll("reconfig", status=1).stderr
    assert plimsoll("status", "-limit", "1", "-af", "TotalMemory").stdout == "2048\n"
    plimsoll.config.write_text("SYSTEM_PERIODIC_HOLD = JobStatus == 2\n")
    assert plimsoll("reconfig").stdout == 'Sent "Reconfig" command to local master\n'
    assert await_states(plimsoll, 1, HELD)[0]["HoldReasonCode"] == 26


def test_a_client_with_another_config_is_told(plimsoll):
    submit(plimsoll)
    other = plimsoll.write("other.conf", "")
    told = plimsoll("hold", "1", env={**plimsoll.env, "CONDOR_CONFIG": str(other)}).stderr
    assert str(plimsoll.config) in told and str(other) in told


@pytest.mark.parametrize("flags", [[], ["-fast"]])
def test_off_keeps_the_queue(plimsoll, flags):
    submit(plimsoll)
    await_states(plimsoll, 1, RUNNING)
    plimsoll("off", *flags)
    assert column(plimsoll, "-af", "JobStatus") == [str(IDLE)]
    assert not (plimsoll.home / "pool.pid").exists()


def test_the_links_stand_in_for_htcondor(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\nlog = job.log\nhold = true\nqueue\n")
    script = """condor_version; condor_submit job.sub; condor_qedit 1 JobPrio 3; condor_q -af JobPrio
                condor_release -all; condor_wait job.log; condor_off"""
    env = {**plimsoll.env, "PATH": f"{PLIMSOLL.parent / 'condor'}:{plimsoll.env['PATH']}"}
    said = subprocess.check_output(["sh", "-ec", script], cwd=plimsoll.work, env=env, text=True)
    assert re.match(r"\$CondorVersion: \d+\.\d+\.\d+ ", said) and "\n3\n" in said and "All jobs done." in said


def test_a_constraint_finds_the_same_jobs_on_every_page_of_a_long_queue(plimsoll):
    submit(plimsoll, "hold = true\narguments = $(Process)", count=3000)
    eventually(lambda: len(column(plimsoll, "-af", "ProcId")) == 3000)
    for constraint, procs in [("int(Args) % 1021 == 63", [63, 1084, 2105]), ("int(Args) > 2998", [2999]),
                              ("ProcId > 1086 && int(Args) < 1090 && ServerTime > 0", [1087, 1088, 1089]),
                              ('Args == "none"', [])]:
        assert column(plimsoll, "-constraint", constraint, "-af", "ProcId") == [str(proc) for proc in procs]
    # Each job is asked once: twice would leave a quarter. The bounds are nine standard deviations out.
    assert 1250 < len(column(plimsoll, "-constraint", "random(2) == 0", "-af", "ProcId")) < 1750

    plimsoll("rm", "-all")
    eventually(lambda: len(plimsoll("history", "-af", "ProcId").stdout.split()) == 3000)
    found = plimsoll("history", "-constraint", "int(Args) % 1021 == 63", "-af", "ProcId").stdout.split()
    assert found == ["2105", "1084", "63"]
