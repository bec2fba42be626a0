"""Each kind of file, as people really save or type it, gives the clean file's result; pasted typography is named."""
import re
from dataclasses import dataclass, field

import pytest

from harness import TESTS, Sandbox

JOB = "executable = /bin/true\nrequest_memory = 200\n"
DRY_RUN = ["submit", "-dry-run", "-"]


@dataclass
class Kind:
    """`text` is the file under test; {} stands for its path, in the command and in the other files."""
    suffix: str
    text: str
    command: list
    expected: str
    others: dict = field(default_factory=dict)
    typed: bool = True  # so its blanks and letter case are a person's choice

    def read(self, plimsoll, text, stem="clean", status=0):
        name = stem + self.suffix
        plimsoll.write(name, text)
        for other, content in self.others.items():
            plimsoll.write(other, content.replace("{}", name))
        done = plimsoll(*(word.replace("{}", name) for word in self.command), status=status)
        said = (done.stdout + done.stderr).replace(name, "FILE").replace(name.rpartition("/")[2], "FILE")
        return re.sub(r"\b\d{10}\b|@ [\d/]+ [\d:]+", "TIME", said)


SUBMIT = """executable = /bin/echo
request_memory = 2 GB
retry_request_memory = 4GB, \\
  8GB
if defined request_memory
  priority = 3
endif
+Project = "Zoë"
arguments = $(sample)
queue sample in (a é)
"""
CONFIG = """MEMORY = 4096
SITE = "Zoë"
use POLICY : WANT_HOLD_IF(OVER,102,over)
if defined MEMORY
  OVER = MemoryUsage>$(MEMORY)&&\\
  Site==$(SITE)
endif
"""
DAG = """JOB first node.sub
JOB café node.sub
VARS first who="Zoë"
VARS café who="café"
RETRY first 2
PARENT first CHILD café
"""
ADS = 'ClusterId = 1\nOwner = "Zoë"\n\nClusterId = 2\nOwner = "ada"\n'
SHOW_ADS = ["q", "-jobads", "{}", "-af", "ClusterId", "Owner"]
TRACE = "group,peak_mb,runtime_s\n" + "".join(f"café,{peak},60\n" for peak in range(900, 1000, 10))


def log(name):
    return Kind(".log", (TESTS / "samples" / name).read_text(),
                ["history", "-userlog", "{}", "-af:j", "JobStatus", "ExitCode"], " 4 0\n", typed=False)


KINDS = {
    "submit": Kind(".sub", SUBMIT, [*DRY_RUN, "{}"], 'Args="é"'),
    "submit-include": Kind(".inc", 'priority = 3\n+Project = "Zoë"\n', [*DRY_RUN, "job.sub"], "JobPrio=3",
                           {"job.sub": JOB + "include : {}\nqueue\n"}),
    "items": Kind(".txt", "1 Zoë\n2 é\n", [*DRY_RUN, "job.sub"], 'Args="2-é"',
                  {"job.sub": JOB + "arguments = $(n)-$(who)\nqueue n,who from {}\n"}),
    "config": Kind(".conf", CONFIG, ["config-val", "MEMORY", "OVER"], '4096\nMemoryUsage>4096&&Site=="Zoë"',
                   {"../config": "include : {}\n"}),
    "checked-config": Kind(".conf", CONFIG, ["check", "--quiet", "{}"], ""),
    "dag": Kind(".dag", DAG, ["check", "{}"], "", {"node.sub": JOB + "arguments = $(who)\nqueue\n"}),
    "ads": Kind(".ads", ADS, SHOW_ADS, "1 Zoë\n2 ada\n"),
    "json-ads": Kind(".json", '[\n{"ClusterId": 1, "Owner": "Zoë"}\n]\n', SHOW_ADS, "1 Zoë\n"),
    "print-format": Kind(".cpf", 'SELECT\n  Owner AS "Qui" WIDTH 8\nWHERE ClusterId == 1\nSUMMARY NONE\n',
                         ["q", "-jobads", "jobs.ads", "-print-format", "{}"], "Zoë", {"jobs.ads": ADS}),
    "trace": Kind(".csv", TRACE, ["advise", "{}"], "café"),
    "text-log": log("hold-release.log"),
    "xml-log": log("hold-release.xml"),
    "json-log": log("hold-release.json"),
}

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no-last-newline": lambda text: text.rstrip("\n"),
    "blank-lines-at-the-ends": lambda text: f"\n{text}\n\n",
    "notepad": lambda text: "\ufeff" + text.rstrip("\n").replace("\n", "\r\n"),
}
TYPED = {
    "tabs": lambda text: text.replace(" ", "\t"),
    "trailing-blanks": lambda text: text.replace("\n", " \t\n"),
    "other-case": lambda text: re.sub(r"(?m)^ *(?!café)[A-Za-z_]+|\b(CHILD|AS|WIDTH|defined|in|peak_mb|GB)\b",
                                      lambda word: word[0].swapcase(), text),
}
FORMS = [(kind, form) for kind in KINDS for form in {**SAVED, **(TYPED if KINDS[kind].typed else {})}]


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox() as shared:
        yield shared


def result(sandbox, kind, *form):
    sandbox.config.write_text("")
    said = KINDS[kind].read(sandbox, *form).replace("\t", " ").lower()
    assert KINDS[kind].expected.lower() in said
    return said


@pytest.mark.parametrize("kind, form", FORMS)
def test_the_form_makes_no_difference(sandbox, kind, form):
    text = KINDS[kind].text
    assert result(sandbox, kind, {**SAVED, **TYPED}[form](text)) == result(sandbox, kind, text)


@pytest.mark.parametrize("kind", KINDS)
def test_bare_carriage_returns_make_no_difference_or_are_named(sandbox, kind):
    clean = result(sandbox, kind, KINDS[kind].text)
    said = KINDS[kind].read(sandbox, KINDS[kind].text.replace("\n", "\r"), status=None)
    assert "bare carriage return" in said or said.lower() == clean


@pytest.mark.parametrize("kind", KINDS)
def test_the_path_makes_no_difference(sandbox, kind):
    text = KINDS[kind].text
    assert result(sandbox, kind, text, "Mes données (2)") == result(sandbox, kind, text)


def test_a_workflow_from_windows_runs_in_an_awkward_folder(plimsoll):
    folder, saved = "Mes données/run 2", SAVED["notepad"]
    plimsoll.write(f"{folder}/say it", '#!/bin/sh\necho "$1"\n')
    plimsoll.write(f"{folder}/node.sub", saved("Executable = say it\nArguments = $(who)\nOutput = dit $(who)\nQueue\n"))
    plimsoll.write(f"{folder}/my flow.dag", saved(TYPED["other-case"](TYPED["tabs"](DAG))))
    plimsoll("run", "my flow.dag", cwd=plimsoll.work / folder)
    assert [plimsoll.read(f"{folder}/dit {who}") for who in ("Zoë", "café")] == ["Zoë\n", "café\n"]


QUOTES = "typographic quote", lambda line: re.sub('"(.*?)"', "\u201c\\1\u201d", line)
SPACE = "non-breaking space", lambda line: line.replace(" ", "\u00a0", 1)
LAST_SPACE = "non-breaking space", lambda line: "\u00a0".join(line.rsplit(" ", 1))


@pytest.mark.parametrize("kind, line, paste", [
    ("submit", '+Project = "Zoë"', QUOTES),
    ("submit", "request_memory = 2 GB", SPACE),
    ("submit", "request_memory = 2 GB", LAST_SPACE),
    ("submit", "executable = /bin/echo", LAST_SPACE),
    ("submit", "if defined request_memory", SPACE),
    ("submit", "if defined request_memory", LAST_SPACE),
    ("submit", "  priority = 3", SPACE),
    ("submit", "queue sample in (a é)", SPACE),
    ("submit", "queue sample in", LAST_SPACE),
    ("config", "MEMORY = 4096", SPACE),
    ("config", "use POLICY :", SPACE),
    ("config", "use POLICY : WANT", LAST_SPACE),
    ("checked-config", "MEMORY = 4096", LAST_SPACE),
    ("checked-config", 'SITE = "Zoë"', QUOTES),
    ("dag", 'VARS first who="Zoë"', QUOTES),
    ("dag", "JOB first node.sub", SPACE),
    ("dag", "JOB first node.sub", LAST_SPACE),
    ("dag", "PARENT first CHILD café", LAST_SPACE),
    ("ads", 'Owner = "Zoë"', QUOTES),
    ("ads", 'Owner = "Zoë"', SPACE),
    ("json-ads", '"Owner": "Zoë"', QUOTES),
    ("print-format", "WHERE ClusterId == 1", SPACE),
], ids=lambda value: value[0] if isinstance(value, tuple) else value)
def test_pasted_typography_is_named(sandbox, kind, line, paste):
    name, change = paste
    sandbox.config.write_text("")
    said = KINDS[kind].read(sandbox, KINDS[kind].text.replace(line, change(line)), status=None)
    assert name in said and re.search(r"FILE(:|, line )\d", said)
