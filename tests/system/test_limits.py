"""Past each limit in docs/limits.md there is a prompt refusal that names the file; below it, an answer."""
import resource

import pytest

pytestmark = pytest.mark.unsanitized

GIB = 1 << 30
CPU_SECONDS = 10  # Only to end a runaway: each case takes under one.
JOB = "executable = /bin/true\n"
AD = "ClusterId = 1\nProcId = 0\n"


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (GIB, GIB))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def doubling(count, first="xxxxxxxx"):
    return f"M0 = {first}\n" + "".join(f"M{i + 1} = $(M{i})$(M{i})\n" for i in range(count))


def nested(opener, depth, closer, inner="1"):
    return opener * depth + inner + closer * depth


def run(plimsoll, kind, text):
    """Gives the text, in a file called input.KIND, to the command that reads such files."""
    path = plimsoll.write(f"input.{kind}", text)
    plimsoll.env["CONDOR_CONFIG"] = str(path if kind == "conf" else plimsoll.config)
    command = {"conf": ["config-val", "X"], "sub": ["submit", "-dry-run", "out", path],
               "ads": ["q", "-jobads", path, "-af", "X"], "dag": ["submit-dag", "-no_submit", path]}[kind]
    return plimsoll(*command, status=None, preexec_fn=confine)


REFUSED = {
    "brackets": ("sub", lambda: f"{JOB}requirements = {nested('(', 100_000, ')')}\nqueue", "nested"),
    "signs": ("sub", lambda: f"{JOB}+X = {'!' * 100_000}true\nqueue", "nested"),
    "operators": ("sub", lambda: f"{JOB}+X = {'1 + ' * 100_000}1\nqueue", "operators"),
    "expression length": ("sub", lambda: f"{JOB}+X = {{{'1,' * 3_000_000}1}}\nqueue", "longer"),
    "macro growth in a config": ("conf", lambda: doubling(60) + "X = $(M60)", "MB"),
    "macro growth in a submit file": ("sub", lambda: f"{JOB}{doubling(60)}arguments = $(M60)\nqueue", "MB"),
    "macro work": ("conf", lambda: doubling(60, first="") + "X = $(M60)", "references"),
    "macro cycle": ("conf", lambda: "X = $(Y)\nY = $(X)", "refers to itself"),
    "macro brackets": ("conf", lambda: f"X = {nested('$INT(', 100_000, ')')}", "brackets"),
    "conditionals": ("conf", lambda: nested("if true\n", 100_000, "endif\n", "X = 1\n"), "nested"),
    "includes in a config": ("conf", lambda: "include : input.conf\n" * 2, "includes itself"),
    "includes in a submit file": ("sub", lambda: f"{JOB}include : input.sub\nqueue", "includes itself"),
    "endless include": ("conf", lambda: "include : /dev/zero\n", "MB"),
    "file length": ("conf", lambda: "X = " + "x" * (65 << 20), "MB"),
    "lines": ("conf", lambda: "a=1\n" * 2_000_001, "lines of statements"),
    "continued lines": ("conf", lambda: "X = " + "a\\\n" * 20_000_000, "lines of statements"),
    "includes in all": ("conf", lambda: "include : input.conf\n#" + "x" * (20 << 20), "128 MB"),
    "queue statements": ("sub", lambda: JOB + "queue\n" * 500_001, "queue statements"),
    "endless items": ("sub", lambda: f"{JOB}queue word from yes |", "512 MB"),
    "a job's expressions": ("sub", lambda: JOB + "".join(f'+X{i} = "{"x" * (3 << 20)}"\n' for i in (1, 2)), "4 MB"),
    "a job's values": ("sub", lambda: f"{JOB}{doubling(13, 'x' * 1500)}arguments = $(M13)\nbatch_name = $(M13)",
                       "16 MB"),
    "a job's attributes": ("sub", lambda: JOB + "".join(f"+A{i} = 1\n" for i in range(100_001)), "attributes"),
    "JSON values": ("ads", lambda: f'{{"X": [{"{}," * 5_000_000}1]}}', "values"),
    "jobs": ("sub", lambda: f"{JOB}queue 1000000000", "jobs"),
    "jobs by items": ("sub", lambda: f"{JOB}queue 90000000 in (a b c)", "jobs"),
    "DAG includes": ("dag", lambda: "INCLUDE input.dag\n" * 2, "at most"),
    "DAG splices": ("dag", lambda: "SPLICE a input.dag\nSPLICE b input.dag\n", "at most"),
    "ad length": ("ads", lambda: f'{AD}X = "{"x" * (20 << 20)}"', "MB"),
    "JSON nesting": ("ads", lambda: f'{{"X": {nested("[", 100_000, "]")}}}', "nested"),
    "XML nesting": ("ads", lambda: f'<c><a n="X">{nested("<l>", 100_000, "</l>", "")}</a></c>', "nested"),
    "new-form nesting": ("ads", lambda: nested("[X = ", 100_000, "]"), "nested"),
}


@pytest.mark.parametrize("limit", REFUSED)
def test_past_a_limit_the_file_is_refused(plimsoll, limit):
    kind, make_text, cause = REFUSED[limit]
    done = run(plimsoll, kind, make_text())
    assert done.returncode in (1, 2), done.stderr
    assert f"input.{kind}" in done.stderr and cause in done.stderr


ANSWERED = {
    "brackets": ("ads", lambda: f"{AD}X = {nested('(', 450, ')')}", "1"),
    "operators": ("ads", lambda: f"{AD}X = {'1 + ' * 4500}1", "4501"),
    "attributes": ("ads", lambda: AD + "".join(f"A{i} = {i}\n" for i in range(200_000)) + "X = A199999", "199999"),
    "list items": ("ads", lambda: f"{AD}X = sum({{{'1,' * 500_000}1}})", "500001"),
    "appending to a macro": ("conf", lambda: "X = $(X)x\n" * 50_000, "x" * 50_000),
    "line length": ("conf", lambda: "X = " + "x" * (4 << 20), "x" * (4 << 20)),
    # A value that cannot be had within the limits is ERROR, and the rest of the file is still of use.
    "backtracking": ("ads", lambda: f'{AD}X = regexp("^(a+)+$", "{"a" * 60}b")', "error"),
    "searching again and again": ("ads", lambda: f'{AD}X = regexp("(?:a|b)*[cd]", "{"ab" * 100_000}")', "error"),
    "scanning again and again": ("ads", lambda: f'{AD}X = regexp("[ab]*[cd]", "{"ab" * 500_000}")', "error"),
    "work": ("ads", lambda: AD + "".join(f"A{i + 1} = A{i} + A{i}\n" for i in range(60)) + "A0 = 1\nX = A60", "error"),
}


@pytest.mark.parametrize("case", ANSWERED)
def test_a_large_input_is_answered(plimsoll, case):
    kind, make_text, answer = ANSWERED[case]
    done = run(plimsoll, kind, make_text())
    assert (done.returncode, done.stdout.strip() == answer) == (0, True), done.stderr + done.stdout[:100]


def test_items_just_below_their_limit_fit(plimsoll):
    plimsoll.write("items", f"#!/bin/sh\nyes {'x' * 1023} | head -n {511 << 10}\n")
    done = run(plimsoll, "sub", f"{JOB}queue word from [:2] ./items |")
    assert done.returncode == 0 and "2 job(s)" in done.stdout, done.stderr


@pytest.mark.parametrize("command", ["q", "rm", "qedit"])
def test_constraints_together_have_the_limit_of_one(plimsoll, command):
    assert "operators" in plimsoll(command, *["-constraint", "1"] * 20_000, status=1).stderr
