"""`plimsoll guard` as a stand-in for its command: status, signals, streams, policy, and leaving nothing behind."""
import lzma
import os
import pty
import re
import resource
import signal
import subprocess
import sys

import pytest

from guarding import cgroup_home, meters
from harness import PLIMSOLL, eventually
from processes import is_alive

each_meter = pytest.mark.parametrize("meter", meters())

RLIMIT_LOCKS = 10
MARGIN = """\
PREEMPT = MemoryUsage > Memory * 1.5
WANT_HOLD = $(PREEMPT)
WANT_HOLD_REASON = "half as much again"
"""


def wait_for(plimsoll, name):
    """The line that a job writes to a file."""
    path = plimsoll.work / name
    return eventually(lambda: path.exists() and path.read_text().endswith("\n") and path.read_text().strip(), name)


def test_status_and_streams_pass_through(plimsoll):
    done = plimsoll("guard", "--memory", "64M", "--", "sh", "-c", "cat; echo aside >&2; exit 3", input="in\n", status=3)
    assert (done.stdout, done.stderr) == ("in\n", "aside\n")


def test_flags_after_the_command_are_its_own(plimsoll):
    assert plimsoll("guard", "echo", "-v", "--memory", "--", "").stdout == "-v --memory -- \n"


def test_environment_descriptors_and_signal_handling_are_untouched(plimsoll):
    show = "env; ls /proc/self/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; nice"
    prelude = "trap '' HUP CHLD; exec 7</dev/null; exec"
    plain, guarded = (subprocess.check_output(["bash", "-c", f'{prelude} {prefix} sh -c "$0"', show], env=plimsoll.env)
                      for prefix in ("", f"'{PLIMSOLL}' guard --"))
    assert guarded == plain


def test_it_dies_of_the_signal_that_the_command_died_of(plimsoll):
    plimsoll("guard", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR2"])
def test_signals_are_passed_on(plimsoll, name):
    script = f"trap 'exit 9' {name}; echo yes >ready; sleep 600 & wait"
    with plimsoll.start("guard", "sh", "-c", script,
                        preexec_fn=lambda: signal.signal(signal.Signals[f"SIG{name}"], signal.SIG_DFL)) as guard:
        wait_for(plimsoll, "ready")
        guard.send_signal(signal.Signals[f"SIG{name}"])
        assert guard.wait() == 9


def test_the_command_stays_in_the_callers_process_group(plimsoll):
    assert plimsoll("guard", sys.executable, "-c", "import os; print(os.getpgrp())").stdout == f"{os.getpgrp()}\n"


def test_the_command_has_the_terminal_and_gets_its_interrupt_once(plimsoll):
    job = ("import signal; signal.pthread_sigmask(signal.SIG_BLOCK, {2, 10}); print('got', input(), flush=True); "
           "print('code', signal.sigwaitinfo({2}).si_code, flush=True); signal.sigwait({10}); "
           "print('pending', len(signal.sigpending()), 'end')")
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(PLIMSOLL, [PLIMSOLL, "guard", sys.executable, "-c", job], plimsoll.env)

    def read_until(word):
        text = b""
        while word not in text:
            text += os.read(terminal, 100)
        return text

    os.write(terminal, b"typed\n")
    read_until(b"got typed")
    os.write(terminal, b"\x03")
    read_until(b"code 128")
    os.kill(pid, signal.SIGUSR1)
    assert b"pending 0" in read_until(b"end")
    assert os.waitpid(pid, 0)[1] == 0
    os.close(terminal)


@pytest.mark.parametrize("words, status, message", [
    (["no-such-program"], 127, "cannot run no-such-program: No such file"),
    (["/etc/passwd"], 126, "cannot run /etc/passwd: Permission denied"),
    (["--memory", "1G"], 2, "there is no command to run"),
    (["--memory", "lots", "true"], 2, "needs a size such as 512MB"),
    (["--meter", "gas", "true"], 2, "auto, cgroup or procfs, not 'gas'"),
    (["--config", "absent.conf", "true"], 2, "absent.conf"),
])
def test_mistakes(plimsoll, words, status, message):
    assert message in plimsoll("guard", *words, status=status).stderr


def test_a_stop_for_memory_gives_usage_and_limit(plimsoll):
    message = plimsoll("guard", "--memory", "32MB", plimsoll.add_hog(), 64, 600, status=137).stderr
    used = re.fullmatch(r"plimsoll: stopped \S+hog at (\d+) MB of memory, over its limit of 32 MB; "
                        r"it may need far more\n", message)
    assert used and 32 < int(used[1]) <= 66


@each_meter
def test_a_margin_in_the_policy_is_the_limit(plimsoll, meter):
    guard = ["guard", "--meter", meter, "--memory", 32, "--config", plimsoll.write("site.conf", MARGIN)]
    plimsoll(*guard, plimsoll.add_hog(), 44, 0.1)
    message = plimsoll(*guard, "./hog", 52, 600, status=137).stderr
    assert "over its limit of 48 MB" in message and "half as much again" in message


def test_a_rule_on_time_stops_the_command(plimsoll):
    config = plimsoll.write("site.conf", "PREEMPT = time() - JobStart >= 1\n")
    done = plimsoll("guard", "--config", config, "sleep", 600, status=137)
    assert "stopped sleep" in done.stderr and "PREEMPT" in done.stderr and "memory" not in done.stderr


def test_a_rule_that_cannot_be_evaluated_is_reported_once(plimsoll):
    config = plimsoll.write("site.conf", 'PREEMPT = MemoryUsage > int(Cmd)\n')
    with plimsoll.start("guard", "--config", config, "sleep", 600) as guard:
        assert any(line.startswith("plimsoll: ") and "PREEMPT" in line for line in guard.stderr)
        guard.terminate()
        assert guard.stderr.read() == ""


@pytest.mark.parametrize("rule", ["MemoryUsage >", "isDefined(MemoryUsage) && MemoryUsage > Memory"])
def test_a_broken_config_is_refused(plimsoll, rule):
    config = plimsoll.write("site.conf", f"\nPREEMPT = {rule}\n")
    assert "site.conf:2" in plimsoll("guard", "--config", config, "touch", "ran", status=2).stderr
    assert not (plimsoll.work / "ran").exists()


@each_meter
def test_what_the_command_leaves_behind_is_killed(plimsoll, meter):
    done = plimsoll("guard", "--meter", meter, "sh", "-c",
                    "setsid sleep 600 & until grep -q sleep /proc/$!/comm; do :; done; echo $!")
    assert not is_alive(int(done.stdout))
    assert done.stderr == f"plimsoll: killed what the job left running: sleep ({int(done.stdout)})\n"


@each_meter
def test_what_is_still_working_may_finish(plimsoll, meter):
    plimsoll.write("data", "".join(f"{number}\n" for number in range(30000)))
    assert plimsoll("guard", "--meter", meter, "bash", "-c", "tee >(xz > copy.xz) < data | wc -l").stderr == ""
    assert lzma.decompress((plimsoll.work / "copy.xz").read_bytes()).decode() == plimsoll.read("data")


def test_what_works_for_ever_is_killed_in_the_end(plimsoll):
    done = plimsoll("guard", "sh", "-c", "(while :; do sleep 0.05; done) & exit 3", status=3)
    assert "left running: sh (" in done.stderr


def test_what_is_left_behind_still_has_the_limit(plimsoll):
    plimsoll("guard", "--memory", 32, "sh", "-c", f"{plimsoll.add_hog()} 64 600 &", status=137)


def test_a_command_that_asks_to_be_traced_runs_on(plimsoll):
    code = "import ctypes, os; ctypes.CDLL(None).ptrace(0, 0, 0, 0); os.execlp('echo', 'echo', 'ran')"
    assert plimsoll("guard", sys.executable, "-c", code).stdout == "ran\n"


def limit_hard(*resources):
    return lambda: [resource.setrlimit(each, (1 << 40, 1 << 40)) for each in resources]


def test_a_killed_guard_leaves_nothing_under_a_finite_limit_on_locks(plimsoll):
    script = "setsid sleep 600 & echo $! >daemon; wait"
    with plimsoll.start("guard", "--meter", "procfs", "sh", "-c", script, preexec_fn=limit_hard(RLIMIT_LOCKS)) as guard:
        daemon = int(wait_for(plimsoll, "daemon"))
        guard.kill()
    eventually(lambda: not is_alive(daemon), "the daemon's end")


def test_a_mark_that_cannot_be_set_is_reported(plimsoll):
    nowhere = limit_hard(RLIMIT_LOCKS, resource.RLIMIT_RTTIME, resource.RLIMIT_RSS)
    assert "only the job's first process" in plimsoll("guard", "--meter", "procfs", "true", preexec_fn=nowhere).stderr


def test_a_child_that_the_guard_inherited_is_not_the_job(plimsoll):
    script = f"sleep 600 >/dev/null & echo $!; exec '{PLIMSOLL}' guard true"
    pid = int(subprocess.check_output(["sh", "-c", script], env=plimsoll.env))
    assert is_alive(pid)
    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGTERM])
@each_meter
def test_a_killed_guard_leaves_no_process_and_no_cgroup(plimsoll, meter, end):
    script = "cp /proc/self/cgroup cgroup; (setsid env -i sh -c 'echo $$ >daemon; exec sleep 600' &); sleep 600"
    with plimsoll.start("guard", "--meter", meter, "sh", "-c", script) as guard:
        daemon = int(wait_for(plimsoll, "daemon"))
        guard.send_signal(end)
    eventually(lambda: not is_alive(daemon), "the daemon's end")
    if meter == "cgroup":
        name = re.search(r"/(plimsoll-\w+)$", plimsoll.read("cgroup"), re.M)[1]
        eventually(lambda: not (cgroup_home() / name).exists(), "the cgroup's removal")


@each_meter
def test_a_guard_within_a_guard(plimsoll, meter):
    inner = [PLIMSOLL, "guard", "--meter", meter, "--memory", 1000, plimsoll.add_hog(), 200, 600]
    assert "limit of 100 MB" in plimsoll("guard", "--meter", meter, "--memory", 100, *inner, status=137).stderr


@each_meter
def test_a_job_that_forks_without_end_is_killed_whole(plimsoll, meter):
    script = "for i in 1 2 3 4; do (while :; do sleep 600 & echo $! >>pids; done) & done; ./hog 200 600"
    plimsoll.add_hog()
    plimsoll("guard", "--meter", meter, "--memory", 64, "sh", "-c", script, status=137)
    assert not any(map(is_alive, plimsoll.read("pids").split()))
