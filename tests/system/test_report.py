"""report: what the page holds, and how it behaves in a real browser."""
import html
import json
import re
import subprocess

import pytest

from harness import PATIENCE_S, TESTS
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
    rows = [[html.unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*?>(.*?)</td>", row)]
            for row in section(page, name).split("<tr>")[2:]]
    return {row[0]: row[1:] for row in rows}


def test_the_page_has_every_part(plimsoll):
    page = page_of(plimsoll, JOBS)
    assert list(table(page, "owners")) == ["ada", "bo", NASTY]
    assert table(page, "programs")["sim"] == ["30", "", "49%", "15.4", "15.0", "0"]
    assert section(page, "scatter").count("<circle") == len(JOBS)
    assert "request_memory = 512MB\nretry_request_memory = " in section(page, "advice")
    assert section(page, "timelines").count("<polygon") == 3
    assert {rule: cells[:4] for rule, cells in table(page, "stops").items()} == {
        "PREEMPT": ["3", "1", "0", "1"], "UserRequest": ["1", "1", "0", "1"], "JobOutOfResources": ["2", "1", "1", "0"],
        "Grew in place, with no restart": ["2", "1", "0", "1"], "Restarted, cause not recorded": ["1", "1", "1", "0"]}


def test_names_stay_text_and_nothing_is_fetched(plimsoll):
    page = page_of(plimsoll, JOBS, "--title", NASTY)
    assert page.count("<script") == 1 and "<img" not in page and not re.search(r"https?:|url\(|href", page)


def test_a_log_gives_holds_and_no_owners(plimsoll):
    assert "on 1 job." in plimsoll("report", TESTS / "samples" / "hold-release.log", "-o", "a.html").stdout
    page = plimsoll.read("a.html")
    assert table(page, "stops")["StartdHeldJob"][:3] == ["2", "1", "1"] and 'id="owners"' not in page


def test_an_empty_pool_gives_a_page_that_says_so(plimsoll):
    page = plimsoll("report", "-o", "-").stdout
    assert "0 jobs" in page and "<section" not in page


def test_the_size_is_bounded_whatever_the_names(plimsoll):
    names = ["'" * 200 + str(i) for i in range(2600)]
    page = page_of(plimsoll, [job(100, 128, Owner=name, Cmd=name) for name in names], "--quantum", "1GB")
    assert len(page.encode()) < 5_000_000 and "and 2,300 smaller ones" in page


def test_the_page_never_replaces_its_input(plimsoll):
    plimsoll.write("history", long_form(JOBS))
    assert "would replace" in plimsoll("report", "history", "-o", "./history", status=2).stderr
    assert "missing/a.html" in plimsoll("report", "history", "-o", "missing/a.html", status=2).stderr


PROBE = """<script>
const names = id => [...document.querySelectorAll(`#${id} .name`)].filter(e => e.offsetParent).map(e => e.textContent);
const seen = {title: document.title, images: document.images.length, ink: getComputedStyle(document.body).color,
              overflows: document.documentElement.scrollWidth > innerWidth};
const byJobs = document.querySelectorAll("#owners th button")[1];
byJobs.click();
seen.falling = names("owners");
byJobs.click();
seen.rising = names("owners");
search.value = "BO";
search.dispatchEvent(new Event("input"));
seen.found = [names("owners"), names("advice"), names("programs")];
document.body.textContent = JSON.stringify(seen);
</script>"""


@pytest.mark.full
@pytest.mark.parametrize("scheme, width, ink", [(1, 1280, "rgb(27, 34, 48)"), (0, 500, "rgb(230, 234, 241)")])
def test_chromium_sorts_and_searches_in_light_and_dark(plimsoll, scheme, width, ink):
    page = plimsoll.write("a.html", page_of(plimsoll, JOBS, "--title", "March").replace("</body>", PROBE + "</body>"))
    dom = subprocess.check_output(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
         "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={plimsoll.base}/browser",
         f"--window-size={width},900", f"--blink-settings=preferredColorScheme={scheme}", "--dump-dom", page.as_uri()],
        text=True, stderr=subprocess.DEVNULL, env=plimsoll.env, timeout=PATIENCE_S)
    assert json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1])) == {
        "title": "March", "images": 0, "ink": ink, "overflows": False, "falling": ["bo", "ada", NASTY],
        "rising": [NASTY, "ada", "bo"], "found": [["bo"], ["/bin/sim (bo)"], []]}
