"""What all commands have in common: help, the version, and what is said of a slip."""
import os
import pty
import re
import shlex

import pytest

from commands import commands, flags_of, help_of


def test_help_lists_groups_with_run_first():
    assert re.search(r"^Run jobs:\n  run ", help_of(), re.M) and commands()[0] == "run"
    assert len(commands()) == len(set(commands())) and "dagman" not in commands()


@pytest.mark.parametrize("command", commands())
def test_each_command_describes_itself(plimsoll, command):
    text = plimsoll(command, "--help").stdout
    assert text == help_of(command) and text.startswith(f"Usage: plimsoll {command}")
    body, _, examples = text.partition("Examples:\n")
    assert f"plimsoll {command}" in examples
    assert all(shlex.split(example) for example in examples.splitlines())
    assert max(map(len, body.partition("\n\n")[2].splitlines())) <= 80


@pytest.mark.parametrize("command", commands())
def test_each_command_names_a_slip(plimsoll, command):
    flag = max([*flags_of(command), "--help"], key=len)
    slip = flag[:-2] + flag[-1] + flag[-2] if flag[-1] != flag[-2] else flag + "x"
    for word, message in [(slip, f"did you mean {flag}?"), ("\N{EN DASH}" + flag.lstrip("-"), "typographic dash")]:
        done = plimsoll(command, word, status=None)
        assert done.returncode in (1, 2) and message in done.stderr and not done.stdout
    assert not plimsoll.home.exists()


def test_version(plimsoll):
    number = re.fullmatch(r"plimsoll (\d+\.\d+\.\d+)\n", plimsoll("--version").stdout)[1]
    assert [command for command in commands() if number not in plimsoll(command, "--version").stdout] == []


@pytest.mark.parametrize("words, message", [
    (["sumbit"], "did you mean 'submit'?"),
    (["Run"], "did you mean 'run'?"),
    (["submit_dag"], "did you mean 'submit-dag'?"),
    (["queue"], "did you mean 'q'?"),
    (["--verison"], "did you mean 'version'?"),
    (["jobs.sub"], "did you mean 'run jobs.sub'?"),
    (["help", "histroy"], "did you mean 'history'?"),
    (["-v"], "did you mean '--version'?"),
    (["x"], "'plimsoll help' lists them"),
    (["guard", "--memory", "\u201c1GB\u201d", "--", "true"], "typographic quote"),
    (["frobnicate"], "'plimsoll help' lists them"),
    (["\N{EM DASH}help"], "typographic dash"),
    (["run\N{NO-BREAK SPACE}jobs.sub"], "non-breaking space"),
    (["guard", "--memory\N{NO-BREAK SPACE}1GB", "--", "true"], "non-breaking space"),
    (["guard", "\N{EM DASH}memory", "1GB", "--", "true"], "typographic dash"),
    (["guard", "-\N{MINUS SIGN}memory", "1GB", "--", "true"], "typographic minus"),
])
def test_a_slip_is_named(plimsoll, words, message):
    assert message in plimsoll(*words, status=2).stderr


def test_a_pasted_flag_does_not_pass_for_an_expression(plimsoll):
    assert "'\N{EN DASH}limit' has a typographic dash" in plimsoll("q", "-af", "Owner", "\N{EN DASH}limit", 1,
                                                                   status=1).stderr


def test_a_typographic_dash_is_text_elsewhere(plimsoll):
    assert plimsoll("guard", "--", "echo", "\N{EN DASH}x").stdout == "\N{EN DASH}x\n"


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_no_color(plimsoll, no_color, coloured):
    plimsoll.write("policy.conf", "SYSTEM_PERIODIC_HOLD = MemoryUsage >\n")
    screen, terminal = pty.openpty()
    plimsoll("check", "policy.conf", status=1, stdout=terminal, env={**plimsoll.env, "NO_COLOR": no_color})
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (b"\x1b[" in shown) == coloured
