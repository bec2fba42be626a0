"""The manual is true: its examples run, its links lead somewhere, and what it names exists.

The `sh` blocks of a page run in order, as one script, in an empty folder. Commands that cannot run there are fenced
as `shell` or `console`.
"""
import re
import subprocess

import pytest

from commands import commands, flags_of
from harness import PATIENCE_S, PLIMSOLL, ROOT

PAGES = {str(path.relative_to(ROOT)): path.read_text()
         for path in sorted([*ROOT.glob("docs/*.md"), ROOT / "README.md"])}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)


def script_of(page):
    return "".join(code for language, code in FENCED.findall(PAGES[page]) if language == "sh")


def prose_of(page):
    return FENCED.sub("", PAGES[page])


@pytest.mark.parametrize("page", filter(script_of, PAGES))
def test_the_examples_run(plimsoll, page):
    plimsoll.env["PATH"] = f"{PLIMSOLL.parent}:{plimsoll.env['PATH']}"
    done = subprocess.run(["bash", "-exo", "pipefail", "-c", script_of(page)], cwd=plimsoll.work, env=plimsoll.env,
                          text=True, stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_S)
    assert done.returncode == 0, done.stdout + done.stderr


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or anchor and anchor not in anchors_of(target):
            broken.append(link)
    assert not broken


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if page != "README.md" and f"({page})" not in PAGES["README.md"]] == []


def command_lines_of(page):
    """The command and the rest of the line, for each use of plimsoll in a block or between backticks."""
    code = re.findall(r"`([^`]+)`", prose_of(page))
    for language, block in FENCED.findall(PAGES[page]):
        prompted = re.findall(r"^\$ (.*)", block, re.M)
        code += prompted or (block.splitlines() if language in ("", "sh", "shell") else [])
    for line in code:
        yield from re.findall(r"(?:^|\| )plimsoll ([a-z][\w-]*)([^|#]*)", line)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_exist(plimsoll, page):
    unknown = []
    for command, rest in command_lines_of(page):
        if plimsoll("help", command, status=None).returncode:
            unknown.append(command)
            continue
        listed = flags_of(command) if command in commands() else []
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", rest.partition(" -- ")[0])
        # A flag that help does not list may be another spelling; its value, if it takes one, is missing here.
        for flag in set(re.findall(r"(?<= )--?[a-zA-Z][\w-]*", unquoted)) - set(listed):
            if f"unrecognized argument {flag}" in plimsoll(command, flag, "--no-such-flag", status=None).stderr:
                unknown.append(f"{command} {flag}")
    assert not unknown


@pytest.fixture(scope="module")
def names_in_use():
    """Those in the program, the build and the scripts that people run."""
    places = ["CMakeLists.txt", "cmake/*", "test", "tests/system/*.py", "tests/peers/*", "bench/*"]
    files = [PLIMSOLL, *(path for place in places for path in ROOT.glob(place) if path.is_file())]
    return b"".join(path.read_bytes() for path in files)


@pytest.mark.parametrize("page", PAGES)
def test_the_knobs_exist(page, names_in_use):
    """Any knob that a page sets between backticks, and any name that is plimsoll's own."""
    names = re.findall(r"(?<![A-Z])PLIMSOLL_[A-Z_]*[A-Z]", PAGES[page])
    names += re.findall(r"`([A-Z]+(?:_[A-Z]+)+) = ", prose_of(page))
    assert [name for name in names if name.encode() not in names_in_use] == []
