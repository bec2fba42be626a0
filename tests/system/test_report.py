"""report: what the page holds."""
import html
import re

import pytest

from harness import TESTS
from job_ads import Expression, job, long_form

NASTY = "</title><script>document.title='owned'</script><img src=x>"

JOBS = [
    *(job(1024, 8192) for _ in range(20)),
    *(job(500, 1024, Owner="bo", Cmd="/bin/sim", MemoryTimeline="1000:10,200,512") for _ in range(30)),
    job(100, 128, Owner=NASTY, Cmd=NASTY, MemoryTimeline="1000:1,2"),
    job(300, 256, JobStatus=5, HoldReasonCode=21, NumHoldsByReason=Expression("[StartdHeldJob = 2; UserRequest = 1]"),
        PlimsollStops=Expression("[PREEMPT = 3]"), PlimsollGrowths=2, NumJobStarts=3),
    job(300, 512, LastHoldReasonCode=34, NumHolds=2, NumJobStarts=4),
]


def page_of(plimsoll, jobs, *args):
    return plimsoll("report", "-", "-o", "-", *args, input=long_form(jobs)).stdout


def section(page, name):
    return re.search(f'<section id="{name}">.*?</section>', page, re.S)[0]


def table(page, name):
    rows = [[html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*?>(.*?)</td>", row, re.S)]
            for row in section(page, name).split("<tr>")[2:]]
    return {row[0]: row[1:] for row in rows}


def test_the_page_has_every_part(plimsoll):
    page = page_of(plimsoll, JOBS)
    assert list(table(page, "owners")) == ["ada", "bo", NASTY]
    assert table(page, "programs")["sim"] == ["30", "", "49%", "15.4", "15.0", "0", "0"]
    assert section(page, "scatter").count("<circle") == len(JOBS)
    assert "request_memory = 512MB\nretry_request_memory = " in section(page, "advice")
    assert section(page, "timelines").count("<polygon") == 3
    assert {rule: cells[:4] for rule, cells in table(page, "stops").items()} == {
        "Stopped by a rule of the pool (PREEMPT)": ["3", "1", "0", "1"], "Ran out of memory": ["2", "1", "1", "0"],
        "Held by its owner or an administrator": ["1", "1", "0", "1"], "Cause not recorded": ["1", "1", "1", "0"],
        "In all": ["7", "2", "1", "1"], "Grew in place, with no restart": ["2", "1", "0", "1"]}


def test_causes_are_plain_and_apart_and_add_up(plimsoll):
    def held(code, name=None, subcode=0, reason=""):
        counts = {"NumHolds": 1, "NumHoldsByReason": Expression(f"[{name} = 1]")} if name else {}
        return job(10, JobStatus=5, HoldReasonCode=code, HoldReasonSubCode=subcode, HoldReason=reason, **counts)
    causes = {
        "Ran out of memory": [held(34, "JobOutOfResources", 102), held(21, "StartdHeldJob", 0, "memory was exceeded"),
                              held(3, None, 0, "expression 'MemoryUsage > RequestMemory' evaluated to TRUE"),
                              job(5000, JobStatus=5, HoldReasonCode=26, HoldReason="see the site's rules")],
        "Ran out of disk": [held(34, "JobOutOfResources", 104), held(26, None, 0, "Disk usage exceeded request")],
        "Ran out of time": [held(46, "JobDurationExceeded"), held(47), held(26, None, 0, "Job ran too long")],
        "Submitted on hold": [held(15), held(15, "SubmittedOnHold"), held(15, "Unspecified")],
        "Its input could not be read or copied": [held(13, "TransferInputError", 104)],
        "Stopped by a rule of the pool": [held(26, "SystemPolicy", 0, "uses a tenth of the memory it requests")],
        "Held for another cause (FailedToCheckpoint)": [held(36, "FailedToCheckpoint")],
        "Cause not recorded": [job(10, JobStatus=5)],
    }
    jobs = sum(causes.values(), [])
    page = page_of(plimsoll, [*jobs, job(10)])
    assert {cause: cells[:2] for cause, cells in table(page, "stops").items()} == {
        cause: [str(len(some))] * 2 for cause, some in {**causes, "In all": jobs}.items()}
    assert "Of 17 jobs, 16 were held or had to start again, and 1 did not." in page


@pytest.mark.parametrize("reason, cause", [
    ("The job used too much memory", "Ran out of memory"), ("OOM killed at the memory limit", "Ran out of memory"),
    ("Job is using too much disk space", "Ran out of disk"), ("Execution time exceeded 2 days", "Ran out of time"),
    ("It ran for more than 3 hours", "Ran out of time"), ("Wall clock limit reached", "Ran out of time"),
    ("You requested too much memory", "Stopped by a rule of the pool"),
    ("Its wall clock time was less than a minute", "Stopped by a rule of the pool")])
def test_a_sites_own_wording_gives_the_cause(plimsoll, reason, cause):
    page = page_of(plimsoll, [job(10, JobStatus=5, HoldReasonCode=26, HoldReason=reason)])
    assert list(table(page, "stops")) == [cause, "In all"]


def test_a_hold_that_htcondor_counted_three_times_ended_one_run(plimsoll):
    thrice = {"NumHolds": 3, "NumHoldsByReason": Expression("[SystemPolicy = 3]")}
    reason = "Memory usage 201 exceeded request 128"
    jobs = [job(201, 128, JobStatus=5, HoldReasonCode=26, HoldReason=reason, NumJobStarts=1, **thrice),
            job(201, 512, LastHoldReasonCode=26, LastHoldReason=reason, NumJobStarts=2, **thrice)]
    assert table(page_of(plimsoll, jobs), "stops")["Ran out of memory"][:2] == ["2", "2"]


def test_a_hold_that_a_later_record_outdates_is_counted_once(plimsoll):
    held = job(100, QDate=5, JobStatus=5, HoldReasonCode=1, MemoryTimeline="1000:1,2")
    done = job(100, QDate=5, ClusterId=held["ClusterId"], LastHoldReasonCode=1, MemoryTimeline="1000:1,2")
    page = page_of(plimsoll, [held, done])
    assert table(page, "stops")["In all"][:4] == ["1", "1", "1", "0"] and page.count("<polygon") == 1


def test_owners_and_programs_that_were_never_measured_appear(plimsoll):
    for others in ([], [job(100)]):
        page = page_of(plimsoll, [job(0, Owner="cy", JobStatus=1), job(0, Owner="cy"), *others])
        assert table(page, "owners")["cy"] == ["2", "", "-", "-", "-", "0", "2"]
        assert "never measured" in table(page, "groups")["/bin/fit (cy)"][-1]


def test_every_program_has_its_lines_and_its_waste_after(plimsoll):
    page = page_of(plimsoll, [job(1000, 2048 + 1024 * i, Cmd=f"p{i}") for i in range(20) for _ in range(12)])
    *figures, lines = table(page, "groups")["p0 (ada)"]
    assert "p0 (" not in section(page, "advice") and figures == ["12", "2 GB", "1000 MB", "12.3", "0.28"]
    assert lines.startswith("request_memory = 1GB\nretry_request_memory = ") and lines.endswith("Copy")


def test_long_paths_that_differ_in_the_middle_are_told_apart(plimsoll):
    for length in (80, 800):
        paths = [f"/{'p' * length}/{middle}/{'q' * length}/fit" for middle in ("mouse", "human")]
        names = re.findall("<h3.*?>(.*?)</h3>", page_of(plimsoll, [job(100, Cmd=path) for path in paths]))
        assert len(set(names)) == 2 and (length > 80 or "/human/" in names[0])


def test_the_gain_from_packing_is_shown_where_there_are_timelines(plimsoll):
    late = [job(8000, 8192, Cmd="late", MemoryTimeline="360000:" + "400," * 9 + "8000") for _ in range(200)]
    flat = [job(8000, 8192, Cmd="flat", MemoryTimeline="1800000:8000,8000") for _ in range(200)]
    huge = [job(100, 1 << 20, Cmd="huge", MemoryTimeline="1800000:100,100")]
    rows = table(page_of(plimsoll, [*late, *flat, *huge, job(100)]), "packing")
    assert {name: cells[4] for name, cells in rows.items()} == {
        "late (ada)": "4.0×", "flat (ada)": "no gain", "huge (ada)": "too large"}
    assert 'id="packing"' not in page_of(plimsoll, [job(100)])


def test_names_stay_text_and_nothing_is_fetched(plimsoll):
    page = page_of(plimsoll, JOBS, "--title", NASTY)
    assert page.count("<script") == 1 and "<img" not in page and not re.search(r"https?:|url\(|href", page)


def test_a_log_gives_holds_and_no_owners(plimsoll):
    assert "on 1 job." in plimsoll("report", TESTS / "samples" / "hold-release.log", "-o", "a.html").stdout
    page = plimsoll.read("a.html")
    assert table(page, "stops")["Ran out of memory"][:3] == ["2", "1", "1"] and 'id="owners"' not in page


def test_an_empty_pool_gives_a_page_that_says_so(plimsoll):
    page = plimsoll("report", "-o", "-").stdout
    assert "0 jobs" in page and "<section" not in page


def test_the_size_is_bounded_whatever_the_names(plimsoll):
    names = ["'" * 76 + str(i) for i in range(2600)]
    page = page_of(plimsoll, [job(100, 128, Owner=name, Cmd=name, LastHoldReasonCode=1, MemoryTimeline="9:1,2")
                              for name in names], "--quantum", "1GB")
    assert len(page.encode()) < 5_000_000 and " smaller ones" in page


def test_the_page_never_replaces_its_input(plimsoll):
    plimsoll.write("history", long_form(JOBS))
    assert "would replace" in plimsoll("report", "history", "-o", "./history", status=2).stderr
    assert "missing/a.html" in plimsoll("report", "history", "-o", "missing/a.html", status=2).stderr
