"""What `cmake --install` installs: the manual pages, and completion as bash and zsh really do it."""
import os
import pty
import select
import subprocess

import pytest

from commands import commands, flags_of
from harness import PATIENCE_S, PLIMSOLL, Sandbox
from staged import Pool

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", PLIMSOLL.parent, "--prefix", folder], check=True, capture_output=True)
    return folder


def test_nothing_shadows_htcondor(prefix):
    assert {path.name for path in (prefix / "bin").iterdir()} <= {"plimsoll", "plimsoll-static"}
    assert {path.name for path in (prefix / "share/man/man1").iterdir()} == \
        {"plimsoll.1", *(f"plimsoll-{command}.1" for command in commands())}
    assert (prefix / "libexec/plimsoll/condor/condor_q").resolve() == prefix / "bin/plimsoll"
    assert "Delegate=memory" in (prefix / "lib/systemd/user/plimsoll.service").read_text()


def read_page(prefix, name):
    done = subprocess.run(["man", "--warnings=w", "-l", prefix / f"share/man/man1/{name}.1"], check=True,
                          env={"PATH": "/usr/bin:/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": "80"},
                          capture_output=True, encoding="utf-8")
    assert not done.stderr
    return done.stdout


def test_the_first_page_lists_the_others(prefix):
    page = read_page(prefix, "plimsoll")
    assert [command for command in commands() if f"plimsoll-{command}(1)" not in page] == []


@pytest.mark.parametrize("command", commands())
def test_a_page_has_each_flag(prefix, command):
    page = read_page(prefix, f"plimsoll-{command}")
    assert "EXAMPLES" in page and [flag for flag in flags_of(command) if f" {flag}" not in page] == []


# Ctrl-T prints the line as it stands, and clears it.
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"],
             "source {}/share/bash-completion/completions/plimsoll; "
             """bind -x '"\\C-t": printf "<%s%s>" "<" "$READLINE_LINE>"; READLINE_LINE='"""),
    "zsh": (["zsh", "--no-rcs"],
            "fpath=({}/share/zsh/site-functions $fpath); autoload compinit; compinit -u -D; bindkey -e; "
            'show() {{ printf "<%s%s>" "<" "$BUFFER>"; BUFFER=; }}; zle -N show; bindkey "^T" show'),
}


class Shell:
    def __init__(self, name, prefix, sandbox):
        command, setup = SHELLS[name]
        self.screen, terminal = pty.openpty()
        env = {**sandbox.env, "PATH": f"{prefix}/bin:{sandbox.env['PATH']}", "TERM": "vt100", "INPUTRC": "/dev/null"}
        self.process = subprocess.Popen(["setsid", "--ctty", *command], cwd=sandbox.work, env=env,
                                        stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)
        self.type(setup.format(prefix) + "; PS1=rea'dy> '\n", until=b"ready> ")

    def type(self, keys, until):
        os.write(self.screen, keys.encode())
        shown = b""
        while until not in shown:
            assert select.select([self.screen], [], [], PATIENCE_S)[0], shown
            shown += os.read(self.screen, 4096)
        return shown.decode()

    def complete(self, line):
        return self.type(f"{line}\t\x14", until=b">>").partition("<<")[2].partition(">>")[0].rstrip()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, prefix):
    with Sandbox() as sandbox:
        sandbox.write("my jobs.sub", "")
        sandbox.write("site.conf", "")
        Pool(sandbox).submit("exit:0", hold="true")
        running = Shell(request.param, prefix, sandbox)
        yield running
        running.close()


@pytest.mark.parametrize("typed, added", [
    ("plimsoll hist", "ory"),
    ("plimsoll --vers", "ion"),
    ("plimsoll help qed", "it"),
    ("plimsoll q -const", "raint"),
    ("plimsoll release 1.0 --mem", "ory"),
    ("plimsoll run my", "\\ jobs.sub"),
    ("plimsoll guard --config si", "te.conf"),
    ("plimsoll guard --memory si", ""),
    ("plimsoll guard --memory 1GB -- sha256s", "um"),
    ("plimsoll guard -- cat si", "te.conf"),
    ("plimsoll release ", "1.0"),
    ("plimsoll release si", ""),
])
def test_completion(shell, typed, added):
    assert shell.complete(typed) == typed + added


def test_each_command_completes_its_flags(shell):
    for command in commands():
        assert shell.complete(f"plimsoll {command} --hel") == f"plimsoll {command} --help"
