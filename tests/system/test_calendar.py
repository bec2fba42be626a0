"""What keeps a job from starting at once: deferral, cron and concurrency limits."""
import time

import pytest

from harness import eventually
from runs import GATED, finished, held, queued, starts, submit

NOTHING = "#!/bin/sh\n"


def why(plimsoll, job):
    return plimsoll("why", job).stdout


def test_a_deferred_job_takes_no_slot_and_starts_at_its_time(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 1\nPLIMSOLL_IDLE_EXIT = 1\n")
    submit(plimsoll, NOTHING, "deferral_time = 4102444800")
    submit(plimsoll, "#!/bin/sh\ndate +%s > ran\n", "deferral_time = time() + 3")
    eventually(lambda: (plimsoll.work / "ran").exists())
    cluster, submitted = finished(plimsoll, "ClusterId", "QDate")[0].split()
    assert cluster == "2" and int(plimsoll.read("ran")) >= int(submitted) + 3
    assert "not to start until 2100-01-01 00:00:00" in why(plimsoll, "1.0")


def test_each_job_of_a_cluster_has_its_own_time(plimsoll):
    submit(plimsoll, NOTHING, "deferral_time = QDate + ProcId % 2 * 100000", "deferral_window = 1000", count=4)
    assert finished(plimsoll, "ProcId", count=2) == ["0", "2"] and queued(plimsoll, "JobStatus") == ["1", "1"]


def test_a_job_that_missed_its_time_is_held_unless_its_window_is_open(plimsoll):
    past = f"deferral_time = {int(time.time()) - 1000}"
    submit(plimsoll, NOTHING, past, "deferral_window = 100000")
    submit(plimsoll, NOTHING, past, count=3)
    assert finished(plimsoll, "ClusterId") == ["1"]
    assert queued(plimsoll, "JobStatus", "HoldReasonCode") == ["5 20"] * 3
    eventually(lambda: plimsoll.read("log").count("missed deferred") == 3)


def test_a_cron_job_waits_for_its_minute(plimsoll):
    submit(plimsoll, NOTHING, "cron_minute = 7", "cron_hour = 3", "cron_day_of_month = 29", "cron_month = 2")
    assert "-02-29 03:07:00" in why(plimsoll, "1.0")
    assert plimsoll("q", "-af", 'formatTime(DeferralTime, "%m-%d %H:%M:%S")').stdout == "02-29 03:07:00\n"
    plimsoll("qedit", "1", "CronMonth", '"13"')
    assert held(plimsoll, "HoldReasonCode") == "27"


@pytest.mark.parametrize("lines, cause", [
    ("cron_minute = 60", "from 0 to 59"), ("cron_hour = */0", "from 0 to 23"), ("cron_month = 5-2", "from 1 to 12"),
    ("cron_day_of_month = 30\ncron_month = 2", "has that day"), ("deferral_time = 5\ncron_hour = 1", "cannot be used"),
])
def test_a_calendar_that_cannot_be_kept_is_refused(plimsoll, lines, cause):
    plimsoll.write("job.sub", f"executable = /bin/true\n{lines}\nqueue\n")
    said = plimsoll("submit", "job.sub", status=1).stderr
    assert "job.sub:2:" in said and cause in said


def test_a_concurrency_limit_is_shared_by_all_that_name_it(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 8\nDB_LIMIT = 3\n")
    submit(plimsoll, GATED, "concurrency_limits = db:2, unlimited", count=2)
    submit(plimsoll, GATED, 'concurrency_limits_expr = strcat("D", "b")', count=2)
    submit(plimsoll, GATED, "concurrency_limits = unlimited")
    starts(plimsoll, 3)
    eventually(lambda: queued(plimsoll, "JobStatus") == ["2", "1", "2", "1", "2"])
    assert "Limit_DB is 2, and 0 of 3 are free" in why(plimsoll, "1.1")
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode", count=5) == ["0"] * 5


@pytest.mark.parametrize("config, limit, cause", [
    ("DB_LIMIT = 3", "db:4", "Limit_DB is 4"), ("CONCURRENCY_LIMIT_DEFAULT = 2", "db", "cannot be counted"),
    ("CONCURRENCY_LIMIT_DEFAULT_BIG = 2", "big.db", "cannot be counted"),
    ("\n".join(f"L{number}_LIMIT = 1" for number in range(20)), "l19", "cannot be counted"),
])
def test_a_limit_that_cannot_be_kept_is_named(plimsoll, config, limit, cause):
    plimsoll.config.write_text(config + "\n")
    plimsoll.write("job.sub", f"executable = /bin/true\nconcurrency_limits = {limit}\nqueue\n")
    assert cause in plimsoll("submit", "job.sub", status=None).stderr


def test_a_macro_that_only_looks_like_a_limit_keeps_its_meaning(plimsoll):
    plimsoll.config.write_text("MEM_LIMIT = 4000\nSTARTD_ATTRS = MEM_LIMIT\n")
    submit(plimsoll, "#!/bin/sh\necho $1\n", "arguments = $$(MEM_LIMIT)", "output = out")
    assert finished(plimsoll, "ExitCode") == ["0"] and plimsoll.read("out") == "4000\n"
    eventually(lambda: "terminated" in plimsoll.read("log"))
    assert "Limit" not in plimsoll.read("log")


def test_the_scratch_folder_can_be_named_in_arguments_and_variables(plimsoll):
    submit(plimsoll, '#!/bin/sh\n[ "$1 $WORK" = "$_CONDOR_SCRATCH_DIR/a $_CONDOR_SCRATCH_DIR/b" ]\n',
           "arguments = $$(CondorScratchDir)/a", "environment = WORK=$$(CondorScratchDir)/b")
    assert finished(plimsoll, "ExitCode") == ["0"]
