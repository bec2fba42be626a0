"""The page of report, driven in Chromium on a wide light screen and a narrow dark one."""
import pytest

from browser import Browser
from job_ads import job, long_form

pytestmark = pytest.mark.full

NASTY = "</title><script>document.title='owned'</script><img src=x>"
LONG = "/home/ada/" + "a-folder-with-a-long-name/" * 6
JOBS = [
    *(job(1000, 2048 + 1024 * i, Owner="bo", Cmd=f"/bin/sim{i}") for i in range(14) for _ in range(3)),
    job(300, 512, ClusterId=90001, MemoryTimeline="60000:100,300"),
    job(40, 1024, Cmd=LONG + "sum"),
    job(700, 768, Owner="ana", Cmd="/bin/scan", JobStatus=5, HoldReasonCode=46),
    job(600, 768, Owner="hana", Cmd="/bin/analyse", JobStatus=5, HoldReasonCode=1),
    job(100, 128, Owner=NASTY, Cmd=NASTY),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("browser"))
    yield browser
    browser.close()


@pytest.fixture(params=[(1280, "light"), (390, "dark")], ids=["wide", "narrow"])
def page(request, plimsoll, browser):
    plimsoll("report", "-", "-o", "a.html", "--title", "March", input=long_form(JOBS))
    browser.open(plimsoll.work / "a.html", *request.param)
    return browser


def test_everything_is_within_the_width_and_names_stay_text(page):
    assert page.value("[document.title, document.images.length]") == ["March", 0]
    assert page.value("getComputedStyle(document.body).color") == (
        "rgb(27, 34, 48)" if page.value("innerWidth") == 1280 else "rgb(230, 234, 241)")
    off_screen = ("(box => box.left < 0 || box.right > document.documentElement.clientWidth ? e.outerHTML : '')"
                  "(e.getBoundingClientRect())")
    assert set(page.each("td, th, h3, pre, button, svg, svg text, circle", off_screen)) == {""}
    assert set(page.each(".scroll, html", "e.scrollWidth - e.clientWidth")) == {0}
    assert min(page.each("svg text", "e.getBoundingClientRect().height")) >= 10
    label, = page.each("#owners tbody tr:first-child td:nth-child(5)", "getComputedStyle(e, '::before').content")
    assert label == ("none" if page.value("innerWidth") == 1280 else '"Wasted, GB-h"')


def test_a_heading_sorts(page):
    page.click("#owners th:nth-child(2) button")
    assert page.each("#owners .name")[:2] == ["bo", "ada"]
    page.click("#owners th:nth-child(2) button")
    assert page.each("#owners .name")[-2:] == ["ada", "bo"]


def test_search_finds_an_owner_or_her_program_or_says_that_it_cannot(page):
    page.type_into("input", "Ana")
    assert set(page.each("section :not(desc) > .owner")) == {"ana"} and len(page.each("circle")) == 1
    assert page.each("#stopped .words") == ["Ran out of time"]
    for query in "ada fit", "fit  ada", "/bin/fit (ada)":
        page.type_into("input", query)
        assert page.each("#groups .name") == ["/bin/fit (ada)"]
    page.type_into("input", "anal")
    assert page.each("#groups .name") == ["/bin/analyse (hana)"]
    page.type_into("input", "<b>zebra")
    assert (page.each("section"), page.each("#found")) == ([], ["No owner or program matches “<b>zebra”."])
    page.type_into("input", " ")
    assert len(page.each("#owners .name")) == 5 and page.each("#found") == []


def test_the_lines_of_a_small_program_can_be_copied(page):
    page.value("navigator.clipboard.writeText = async text => { window.copied = text; }")
    page.type_into("input", "ada fit")
    assert page.each("#advice") == []
    page.click("#groups .paste button")
    assert page.each("#groups .paste button") == ["Copied"]
    assert page.value("copied").startswith("request_memory = 512MB\nretry_request_memory = ")


def test_a_dot_and_a_timeline_name_their_job_to_the_pointer_and_the_keyboard(page):
    tip = ["/bin/fit (ada)\nJob 90001.0: requested 512 MB, peak 300 MB"]
    page.type_into("input", "ada fit")
    for mark in "circle", "#timelines svg":
        page.point_at(mark)
        assert page.each("#tip") == tip
        page.point_at("h1")
        assert page.each("#tip") == []
    assert {"256 MB", "512 MB", "1 min", "2 min"} <= {text.replace(" 0 s", "") for text in page.each("#timelines text")}

    page.type_into("input", "ada")
    seen = set()
    while page.value("document.activeElement.tagName") != "svg":
        assert page.value("document.activeElement.tagName") != "BODY"
        page.press("Tab")
        if page.value("document.activeElement.tagName") == "circle":
            seen.update(page.each("#tip"))
            page.press("ArrowRight")
            seen.update(page.each("#tip"))
    assert seen > set(tip) and page.each("#tip") == tip
    page.press("Escape")
    assert page.each("#tip") == []
