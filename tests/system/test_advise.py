"""advise: its inputs, its grouping, its advice and its replays."""
import json
import random
import subprocess

import pytest

from harness import PEERS, SHARED, TESTS, condor_tool
from job_ads import Expression, job, long_form

SAMPLES = TESTS / "samples"
HEADER = "group,peak_mb,runtime_s,requested_mb,input_mb\n"


def advice(plimsoll, *args, **options):
    return json.loads(plimsoll("advise", "--json", *args, **options).stdout)


def groups_of(plimsoll, jobs, *args):
    return advice(plimsoll, "-", *args, input=long_form(jobs))["groups"]


def log_of(cluster, peak, node=""):
    """One job that runs for an hour, in the text form."""
    def head(kind, hour):
        return f"{kind:03} ({cluster:03}.000.000) 2027-01-02 {hour:02}:00:00"
    return (f"{head(0, 1)} Job submitted from host: <a>\n" + (node and f"    DAG Node: {node}\n") + "...\n"
            f"{head(1, 2)} Job executing on host: <a>\n...\n"
            f"{head(5, 3)} Job terminated.\n\t(1) Normal termination (return value 0)\n"
            "\tPartitionable Resources :    Usage  Request Allocated\n"
            f"\t   Memory (MB)          : {peak:8}     2000      2048\n...\n")


def test_an_over_request_is_cut_and_its_waste_priced(plimsoll):
    jobs = [job(900 + i) for i in range(100)]
    group, = groups_of(plimsoll, jobs)
    assert (group["request_memory"], group["retry_share"], group["tentative"]) == (1024, 0, False)
    assert group["waste_now_gb_hours"] == pytest.approx(100 * (4096 - 949.5) / 1024)
    assert group["waste_after_gb_hours"] == pytest.approx(100 * (1024 - 949.5) / 1024)
    assert sum(row["jobs"] for row in group["histogram"]) == 100
    text = plimsoll("advise", "-", input=long_form(jobs)).stdout
    assert "    request_memory = 1GB\n    retry_request_memory = " in text and "─ requested" in text


def test_a_few_large_jobs_are_left_to_the_retry(plimsoll):
    jobs = [job(7000 if i % 20 == 0 else 400, 8192) for i in range(1000)] + [job(30000, 32768)]
    group, = groups_of(plimsoll, jobs)
    assert group["request_memory"] == 512 and group["retry_share"] == pytest.approx(51 / 1001)
    assert group["retry_request_memory"][-1] > 30000
    assert groups_of(plimsoll, jobs[::-1]) == [group]


def test_three_jobs_get_a_warning_and_more_room(plimsoll):
    few, = groups_of(plimsoll, [job(3000) for _ in range(3)])
    many, = groups_of(plimsoll, [job(3000) for _ in range(30)])
    assert few["tentative"] and few["request_memory"] >= 4000 and many["request_memory"] == 3072
    assert "Only 3 jobs have finished" in plimsoll("advise", "-", input=long_form([job(3000) for _ in range(3)])).stdout


@pytest.mark.parametrize("stop", [
    {"JobStatus": 5, "HoldReasonCode": 34, "HoldReasonSubCode": 102, "MemoryUsage": 40},
    {"JobStatus": 5, "HoldReasonCode": 26, "MemoryUsage": 1030},
    {"JobStatus": 3, "LastJobStatus": 5, "LastHoldReasonCode": 34},
])
def test_a_stop_only_shows_that_the_need_is_higher(plimsoll, stop):
    group, = groups_of(plimsoll, [job(1024, 1024, **stop) for _ in range(20)])
    assert (group["stopped"], group["finished"]) == (20, 0) and group["request_memory"] >= 2048


def event(kind, hour, text):
    return f"{kind:03} (001.000.000) 2027-01-02 {hour:02}:00:00 {text}\n...\n"


def run_from(hour, slot):
    return event(1, hour, f"Job executing on host: <a>\n\tMemory = {slot}")


def held_at(hour, code, subcode, reason):
    return (event(12, hour, f"Job was held.\n\t{reason}\n\tCode {code} Subcode {subcode}")
            + event(13, hour, "Job was released.\n\tby hand"))


OVER_8GB = "Job has gone over cgroup memory limit of 8192 megabytes. Last measured usage: 8192 megabytes."
SUBMITTED = event(0, 0, "Job submitted from host: <a>")
LAST_HOUR = run_from(11, 20480) + event(5, 12, "Job terminated.\n\t(1) Normal termination (return value 0)\n"
                                        "\tPartitionable Resources :    Usage  Request Allocated\n"
                                        "\t   Memory (MB)          :     9216    20480     20480")
TWO_RUNS = {"NumJobStarts": 2, "RemoteWallClockTime": 11 * 3600}
HELD_FOR_MEMORY = {"LastHoldReasonCode": 34, "LastHoldReasonSubCode": 102, "LastHoldReason": OVER_8GB}


@pytest.mark.parametrize("text", [
    SUBMITTED + run_from(0, 8192) + held_at(10, 34, 102, OVER_8GB) + LAST_HOUR,
    SUBMITTED + run_from(0, 4096) + held_at(2, 26, 0, "out of memory") + run_from(2, 8192)
    + held_at(11, 21, 102, "too big") + LAST_HOUR,
    long_form([job(9216, 20480, LastRemoteWallClockTime=3600, **TWO_RUNS, **HELD_FOR_MEMORY)]),
    long_form([job(9216, 20480, CommittedTime=3600, **TWO_RUNS, **HELD_FOR_MEMORY)]),
    long_form([job(9216, 20480, LastRemoteWallClockTime=3600, PlimsollFirstRequestMemory=8192, PlimsollRetries=1,
                   PlimsollStops=Expression("[PREEMPT = 1]"), **TWO_RUNS)]),
], ids=["log", "log of two stops", "history", "old history", "pool"])
def test_a_run_lost_to_memory_is_waste_though_the_job_finished(plimsoll, text):
    group, = advice(plimsoll, "-", input=text)["groups"]
    assert (group["finished"], group["waste_now_gb_hours"]) == (1, pytest.approx(80 + 11))
    assert "1 ran again after a stop for memory" in plimsoll("advise", "-", input=text).stdout
    assert "<b>1 <small>job</small></b><p>stopped" in plimsoll("report", "-", "-o", "-", input=text).stdout


@pytest.mark.parametrize("reason, slot_gb", [
    ("Memory usage 8200 exceeded request 8192", 8), ("Job exceeded its memory limit of 7.5 GB.", 7.5),
    ("MemoryUsage (8200) exceeded RequestMemory (8192)", 8), ("used too much memory (requested: 6GiB)", 6),
    ("Memory usage 8200 exceeded request 8192. Ask for more.", 8),
    # These name no size that can be trusted, so the last slot stands in.
    ("put on hold due to memory usage 3000000.", 20),
    ("memory usage exceeded request by 20%", 20), ("memory exceeded the limit of 8388608", 20),
    ("memory exceeded request 3 times", 20), ("memory exceeded the request of 8,192 MB", 20)])
def test_a_lost_run_is_priced_at_the_slot_that_a_sites_reason_names(plimsoll, reason, slot_gb):
    done = job(9216, 20480, LastRemoteWallClockTime=3600, LastHoldReasonCode=26, LastHoldReason=reason, **TWO_RUNS)
    assert groups_of(plimsoll, [done])[0]["lost_gb_hours"] == pytest.approx(10 * slot_gb)


def reading(hour, mib):
    return event(6, hour, f"Image size of job updated: 1\n\t{mib}  -  MemoryUsage of job (MB)\n"
                 f"\t{mib * 1024}  -  ResidentSetSize of job (KB)")


def run_ends(kind, hour, usage, request, slot):
    return event(kind, hour, "Job ended.\n\t(1) Normal termination (return value 0)\n"
                 "\tPartitionable Resources :    Usage  Request Allocated\n"
                 f"\t   Memory (MB)          : {usage:8} {request:8} {slot:>9}")


def only_group(plimsoll, *events):
    group, = advice(plimsoll, "-", "--jobs", input=SUBMITTED + "".join(events))["groups"]
    return group


OLD_START = event(1, 0, "Job executing on host: <a>")
REMOVED_BY_HAND = event(9, 4, "Job was aborted.\n\tvia condor_rm (by user ada)")


@pytest.mark.parametrize("kind", [7, 24])
def test_the_wait_after_a_lost_shadow_or_machine_is_not_run_time(plimsoll, kind):
    group = only_group(plimsoll, run_from(0, 20480), event(kind, 2, "It failed\n\tno answer"), LAST_HOUR)
    assert (group["waste_now_gb_hours"], group["ever_stopped"]) == (pytest.approx(3 * 11), 0)


@pytest.mark.parametrize("then", [
    "", REMOVED_BY_HAND, event(12, 5, f"Job was held.\n\t{OVER_8GB}\n\tCode 34 Subcode 0")
], ids=["idle", "removed", "held"])
def test_a_shadows_message_alone_shows_the_stop_and_the_limit(plimsoll, then):
    group = only_group(plimsoll, OLD_START, reading(1, 300), event(7, 4, f"Shadow exception!\n\t{OVER_8GB}"), then)
    assert group["job_list"] == [
        {"job": "1.0", "state": "stopped", "peak_mb": 8192, "requested_mb": 8192, "runtime_s": 4 * 3600}]
    assert group["request_memory"] > 8192 and group["lost_gb_hours"] == pytest.approx(32)


def test_the_schedds_rounding_of_an_earlier_run_is_no_excess(plimsoll):
    group = only_group(plimsoll, OLD_START, reading(0, 2000), run_ends(4, 1, 2000, 2048, 2048),
                       run_from(1, 2048), run_ends(4, 2, 2198, 2048, 2048),
                       run_from(2, 2048), run_ends(5, 3, 2198, 2048, 2048))
    assert (group["ever_stopped"], group["peak_mb"]["max"]) == (0, 2048)


@pytest.mark.parametrize("slot, request_mb", [(4096, 4096), (768, 700), ("", None)])
def test_a_request_that_follows_the_use_is_not_taken_for_a_perfect_one(plimsoll, slot, request_mb):
    assert only_group(plimsoll, OLD_START, run_ends(5, 1, 700, 700, slot))["requested_mb"] == request_mb


def test_a_job_that_a_person_ends_while_over_its_slot_was_not_stopped_for_memory(plimsoll):
    assert only_group(plimsoll, OLD_START, run_ends(4, 4, 900, 128, 128), REMOVED_BY_HAND)["unfinished"] == 1
    removed = {"JobStatus": 3, "RemoveReason": "via condor_rm (by user ada)"}
    group, = groups_of(plimsoll, [job(900, 128, LastJobStatus=2, **removed),
                                  job(900, 128, JobStatus=5, HoldReasonCode=1),
                                  job(900, 128, LastJobStatus=5, LastHoldReasonCode=26, **removed)])
    assert (group["unfinished"], group["stopped"]) == (2, 1)


def test_an_id_that_is_used_again_in_one_log_is_another_job(plimsoll):
    group = only_group(plimsoll, OLD_START, reading(1, 300), event(0, 10, "Job submitted from host: <b>"), LAST_HOUR)
    assert (group["finished"], group["unfinished"]) == (1, 1)
    assert [each["runtime_s"] for each in group["job_list"]] == [3600, 3600]


def test_logs_of_one_name_are_apart_among_the_programs(plimsoll):
    for folder, first in ("a", 1), ("b", 3):
        (plimsoll.work / folder).mkdir()
        plimsoll.write(f"{folder}/condor.log", log_of(first, 100) + log_of(first + 1, 100))
    assert ">condor.log<" not in plimsoll("report", "a/condor.log", "b/condor.log", "-o", "-").stdout


def test_long_inline_programs_are_told_apart_by_their_ends(plimsoll):
    start = "import argparse, collections, functools, itertools, json, os, sys; "
    jobs = [job(100, Cmd="/bin/python3", Arguments=f"-c '{start}{call}'") for call in ("fit(1)", "fit(22)", "plot(1)")]
    assert sorted(group["jobs"] for group in groups_of(plimsoll, jobs)) == [1, 2]


def test_a_run_cut_short_for_another_cause_wastes_only_what_it_left_unused(plimsoll):
    log = SUBMITTED + run_from(0, 20480) + held_at(10, 34, 104, "over its disk") + LAST_HOUR
    for text in log, long_form([job(9216, 20480, LastRemoteWallClockTime=3600, LastHoldReasonCode=1, **TWO_RUNS)]):
        assert advice(plimsoll, "-", input=text)["waste_now_gb_hours"] == pytest.approx(11 * 11)


def test_a_lost_run_in_less_than_a_megabyte_is_no_measurement(plimsoll):
    odd = job(0, LoggedLastRunLost=False, LoggedLostSeconds=34, LoggedLostMBSeconds=1)
    assert groups_of(plimsoll, [odd])[0]["unmeasured"] == 1


def test_a_job_that_waits_after_its_release_is_still_a_stop(plimsoll):
    log = SUBMITTED + run_from(0, 8192) + held_at(10, 34, 102, OVER_8GB)
    for text in log, long_form([job(10, 8192, JobStatus=1, LastJobStatus=5, **HELD_FOR_MEMORY)]):
        group, = advice(plimsoll, "-", input=text)["groups"]
        assert (group["stopped"], group["peak_mb"]["max"]) == (1, 8192)


@pytest.mark.parametrize("marks", [{}, {"QDate": 7}, {"QDate": 7, "GlobalJobId": "a#1#7"}])
def test_histories_that_overlap_give_each_job_once(plimsoll, marks):
    jobs = [job(100 + i, **marks) for i in range(300)]
    files = [plimsoll.write(name, long_form(part)) for name, part in (("a", jobs[:200]), ("b", jobs[150:]))]
    done = plimsoll("advise", "--json", *files)
    assert json.loads(done.stdout)["groups"] == groups_of(plimsoll, jobs) and "out 50 repeated" in done.stderr
    assert "out 50 repeated" in plimsoll("report", *files, "-o", "a.html").stderr


def test_the_latest_record_of_a_job_counts_and_other_pools_jobs_are_apart(plimsoll):
    done = job(900, QDate=7, GlobalJobId="a#1#7")
    running, namesake = {**done, "JobStatus": 2, "MemoryUsage": 50}, {**done, "GlobalJobId": "b#1#7"}
    for jobs in ([running, done, namesake], [namesake, done, running]):
        group, = groups_of(plimsoll, jobs)
        assert (group["jobs"], group["finished"]) == (2, 2)


def test_a_job_in_a_log_and_in_a_history_counts_once(plimsoll):
    queued = int(plimsoll("history", "-userlog", SAMPLES / "hold-release.log", "-af", "QDate").stdout)
    history = plimsoll.write("history", long_form([job(9, ClusterId=1, QDate=queued - 1)]))
    files = [SAMPLES / "hold-release.log", history]
    for order in files, files[::-1]:
        assert [group["group"] for group in advice(plimsoll, *order)["groups"]] == ["/bin/fit (ada)"]


def test_advice_that_wastes_more_than_now_says_why(plimsoll):
    rng = random.Random(2)
    jobs = []
    for number in range(72):
        size, spread, own = rng.choice([200, 3000]), rng.choice([0.02, 0.6]), rng.random() < 0.3
        for _ in range(rng.choice([1, 3, 30])):
            peak = int(size * rng.uniform(1 - spread, 1))
            jobs.append(job(peak, peak + 1 if own else size * (1 + number % 4) // 2, Cmd=f"p{number}",
                            JobStatus=5 if number % 8 == 0 else 4))
    groups = groups_of(plimsoll, jobs)
    worse = [group for group in groups if group["waste_after_gb_hours"] > group["waste_now_gb_hours"]]
    text = " ".join(plimsoll("advise", "-", input=long_form(jobs)).stdout.split())
    assert worse and text.count("wastes more than now, because") == len(worse)


def test_a_request_that_is_already_the_best_is_kept(plimsoll):
    jobs = [job(1000, 1024) for _ in range(3)]
    assert groups_of(plimsoll, jobs)[0]["request_memory"] == 1024
    assert "Keep the present request" in plimsoll("advise", "-", input=long_form(jobs)).stdout


def test_what_is_assumed_unknown_or_left_out_is_said(plimsoll):
    done = plimsoll("advise", "--jobs", "-", input="peak_mb,runtime\n100,5\n")
    assert "no runtime_s column, so each job counts as an hour" in done.stderr
    assert done.stdout.splitlines()[-1].split()[:3] == ["1.0", "100", "-"]
    done = plimsoll("advise", "-", "--constraint", 'Ownr == "ada"', input=long_form([job(100), job(100)]))
    assert "--constraint is true of none of the 2 jobs read" in done.stderr and "Run a few" not in done.stdout
    assert "which gets the same slot" in plimsoll("advise", "-", input=long_form([job(50, 100)])).stdout


def test_an_owner_who_was_never_measured_is_in_the_ranking(plimsoll):
    jobs = long_form([job(1000), job(0, Owner="cy")])
    assert "cy (never measured)" in plimsoll("advise", "--by", "Owner", "--summary", "-", input=jobs).stdout


def test_other_holds_are_not_stops(plimsoll):
    holds = [job(100, JobStatus=5, HoldReasonCode=34, HoldReasonSubCode=104), job(100, JobStatus=5, HoldReasonCode=1),
             job(100, JobStatus=3, LastJobStatus=2, LastHoldReasonCode=34)]
    assert groups_of(plimsoll, holds)[0]["unfinished"] == 3


def test_raw_figures_and_the_slot_beat_what_the_schedd_left(plimsoll):
    ad = job(Expression("((ResidentSetSize + 1023) / 1024)"), Expression("MemoryUsage * 2"), MemoryProvisioned=256,
             ResidentSetSize=225000, ResidentSetSize_RAW=205452)
    group, = groups_of(plimsoll, [ad])
    assert (group["peak_mb"]["max"], group["requested_mb"]) == (201, 256)


def test_jobs_are_grouped_by_owner_and_program(plimsoll):
    jobs = [job(10), job(10, Owner="bo"), job(10, Cmd="/run/1/step1"), job(10, Cmd="/run/2/step1"),
            job(10, Cmd="/run/2/step2"), *(job(10, Cmd="/bin/python3", Args=f"-u a.py {i}") for i in range(3))]
    assert {group["group"]: group["jobs"] for group in groups_of(plimsoll, jobs)} == {
        "/bin/fit (ada)": 1, "/bin/fit (bo)": 1, "/run/*/step1 (ada)": 2, "/run/2/step2 (ada)": 1,
        "/bin/python3 a.py (ada)": 3}


def test_by_owner_ranks_the_over_requesters(plimsoll):
    jobs = long_form([job(1000, 1024), job(1000, 65536, Owner="\x9b2Jbo"), job(1000, 8192, Owner="cy")])
    rows = plimsoll("advise", "--by", "Owner", "--summary", "-", input=jobs).stdout.splitlines()[2:]
    assert [row.split()[-1] for row in rows] == [r"\xc2\x9b2Jbo", "cy", "ada", "all"]
    assert "64 GB" in rows[0] and "1.5%" in rows[0]
    assert advice(plimsoll, "--constraint", 'Owner == "cy"', "-", input=jobs)["jobs"] == 1
    assert "Onwer is undefined" in plimsoll("advise", "--by", "Onwer", "-", input=jobs).stderr


def test_json_ads_read_as_long_ones_even_if_cut(plimsoll):
    jobs = [job(100 + i) for i in range(5)]
    text = json.dumps(jobs, indent=1)
    assert advice(plimsoll, "-", input=text)["groups"] == groups_of(plimsoll, jobs)
    cut = plimsoll("advise", "--json", "-", input=text[:-30])
    assert json.loads(cut.stdout)["jobs"] == 4 and "skipped the rest" in cut.stderr


def test_a_history_cut_within_an_ad_loses_only_that_ad(plimsoll):
    text = (SAMPLES / "history").read_text()
    done = plimsoll("advise", "--json", "-", input=text[:text.rindex("_RAW = 205") + len("_RAW = 2")])
    assert "skipped the last job" in done.stderr
    assert json.loads(done.stdout)["groups"][0]["peak_mb"]["min"] == 51


@pytest.mark.parametrize("form", ["log", "xml", "json"])
def test_every_form_of_log_is_read(plimsoll, form):
    entry, = advice(plimsoll, "--jobs", SAMPLES / f"hold-release.{form}")["groups"][0]["job_list"]
    assert (entry["state"], entry["peak_mb"], entry["requested_mb"]) == ("finished", 220, 256)


def test_a_log_that_ends_in_a_hold_shows_a_stop_and_names_what_was_cut(plimsoll):
    text = (SAMPLES / "hold-release.log").read_text()
    plimsoll.write("cut.log", "junk\n" + text[:text.index("Job was released")])
    done = plimsoll("advise", "cut.log")
    assert "1 stopped for memory" in done.stdout and "No job has finished" in done.stdout
    assert "cut.log: skipped 1 junk line (line 1), 1 unfinished last event" in done.stderr


def test_logs_of_one_job_each_and_dag_nodes_are_gathered(plimsoll):
    logs = [plimsoll.write(f"job_{i}.log", log_of(i, 100)).name for i in (1, 2, 3)]
    plimsoll.write("nodes.log", log_of(4, 900, "fit_1") + log_of(5, 900, "fit_22") + log_of(6, 50, "sum"))
    done = plimsoll("advise", "--json", *logs, "nodes.log", logs[0])
    assert {g["group"]: g["jobs"] for g in json.loads(done.stdout)["groups"]} == {"job_*.log": 3, "fit_*": 2, "sum": 1}
    assert "left out 1 repeated record" in done.stderr


def test_the_pool_is_read_when_no_file_is_named(plimsoll):
    assert "no jobs" in plimsoll("advise").stdout
    plimsoll.add_hog()
    plimsoll.write("a.sub", "executable = hog\narguments = 20 0\nrequest_memory = 512\nlog = a.log\nqueue 2\n")
    plimsoll("run", "a.sub")
    for source in ([], ["a.log"]):
        group, = advice(plimsoll, *source)["groups"]
        assert (group["finished"], group["requested_mb"]) == (2, 512)


@pytest.mark.parametrize("text", [
    "\ufeffMy jobs;;;;\r\n;;;;\r\nGroup;Peak_MB;runtime_s;requested_mb;input_mb\r\na, b;1.234,5;60;2048;\r\n;;;;\r\n"
    "a, b;900;0,5;2048;",
    'note\tPeak (MB)\tgroup\trequested_mb\truntime_s\n"x\ny"\t1234.5\ta, b\t2048\t60\n\t9.0E+02\ta, b\t2048\t.5\n',
    HEADER + '"a, b","1,234.5",60,"2,048",NA\n"a, b",900,0.5,"2,048",\nTotal,"2,134.5",60.5,,\n',
])
def test_a_spreadsheets_csv_reads_as_a_clean_one(plimsoll, text):
    clean = HEADER + '"a, b",1234.5,60,2048,\n"a, b",900,0.5,2048,\n'
    for args in (["--json"], ["--replay"]):
        done = plimsoll("advise", *args, plimsoll.write("saved.csv", text))
        assert (done.stdout, done.stderr) == (plimsoll("advise", *args, "-", input=clean).stdout, "")


@pytest.mark.parametrize("text, message", [
    (HEADER + "a,lots,1,,\n", 'in:2: peak_mb is not a number: "lots"'),
    (HEADER + 'a,"1,234",1,,\n', "in:2: peak_mb is 1,234, where the comma could mark decimals or thousands"),
    (HEADER + "a,1,5,1,,,7\n", "in:2: there are 7 cells, but the header has 5"),
    (HEADER.encode("utf-16"), "this is UTF-16"),
    ("executable = a\nqueue\n", "in: this is not a job event log"),
    (bytes(range(256)), "in: this is not a job event log"),
])
def test_bad_input_is_named(plimsoll, text, message):
    plimsoll.write("in", text)
    assert message in plimsoll("advise", "in", status=2).stderr


def test_a_point_between_semicolons_is_not_guessed_at(plimsoll):
    assert "decimals or thousands" in plimsoll("advise", "-", input="group;peak_mb\na;1.234\n", status=2).stderr
    for text, peak in ("group;peak_mb\na;1.234\na;0,5\n", 1234), ("group,peak_mb\na,1.234\n", 2):
        assert advice(plimsoll, "-", input=text)["groups"][0]["peak_mb"]["max"] == peak


def test_a_bad_row_is_skipped_in_advice_but_refused_in_a_replay(plimsoll):
    plimsoll.write("t.csv", HEADER + "a,10,1,,\na,,1,,\n")
    assert "t.csv:3: skipped 1 row: peak_mb is missing" in plimsoll("advise", "t.csv").stderr
    assert plimsoll("advise", "--replay", "t.csv", status=2).stdout == ""


@pytest.mark.parametrize("lag", [0, 5])
def test_a_replay_never_looks_ahead(plimsoll, lag):
    rng = random.Random(1)
    rows = [f"g{i % 2},{rng.uniform(100, 900):.1f},{rng.randint(1, 99)},,{rng.randint(1, 9)}\n" for i in range(80)]

    def plan(rows):
        return plimsoll("advise", "--replay", "--lag", lag, "-", input=HEADER + "".join(rows)).stdout.splitlines()
    before, after = plan(rows), plan(rows[:40] + ["g0,5000,50,," + rows[40].split(",")[-1]] + rows[41:])
    seen_from = 42 + 2 * lag
    assert before[:seen_from] == after[:seen_from] and before[seen_from] != after[seen_from]
    assert before[1::2] == after[1::2]


@pytest.mark.unsanitized
def test_real_traces_waste_less_than_under_any_baseline(plimsoll):
    traces = sorted((SHARED / "traces").glob("[mnp]*.csv"))
    if not traces:
        pytest.skip("the traces are not here")
    plans = [plimsoll.write(trace.name, plimsoll("advise", "--replay", trace).stdout) for trace in traces]
    scores = subprocess.check_output([PEERS / "score", "--json", *(f"--plan={plan}" for plan in plans), *traces])
    ours = json.loads(scores)["summary"]["plan"]
    assert ours["vs_best"] <= 0.75 and ours["retried_share"] <= 0.04


@pytest.mark.full
def test_htcondor_accepts_the_lines(plimsoll):
    group, = groups_of(plimsoll, [job(7000 if i % 20 == 0 else 1100) for i in range(100)])
    file = plimsoll.write("a.sub", f"executable = /bin/true\n{group['lines']}queue\n")
    done = condor_tool("condor_submit", "-dry-run", "-", file, cwd=plimsoll.work)
    assert done.returncode == 0 and "WARNING" not in done.stderr
    assert f"RequestMemory={group['request_memory']}\n" in done.stdout
    assert ",".join(map(str, group["retry_request_memory"])) in done.stdout


def test_an_early_sample_is_no_peak_but_a_guards_figure_is(plimsoll):
    def history(more):
        return plimsoll.write("history", "".join(
            f'ClusterId = 1\nProcId = {proc}\nCmd = "/x/plimsoll-job"\nJobStatus = 4\nRequestMemory = 512\n'
            f"ResidentSetSize_RAW = 4532\nResidentSetSize = 5000\nRemoteWallClockTime = 20.0\n{more}\n\n"
            for proc in range(12)))
    said = plimsoll("advise", history("")).stdout
    assert "only at the start" in said and "request_memory" not in said
    assert "may be higher" in " ".join(plimsoll("advise", history("ResidentSetSize_RAW = 200000")).stdout.split())
    assert "request_memory = 128MB" in plimsoll("advise", history("RemoteWallClockTime = 3600.0")).stdout
    said = plimsoll("advise", history('PlimsollCmd = "/x/fit"\nChirpPlimsollPeak = 400')).stdout
    assert said.startswith("/x/fit\n") and "peak 400 MB" in said and "sampled" not in said
