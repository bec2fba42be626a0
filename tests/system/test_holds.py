"""Programs are held hundreds of times at random, and must do just what they do undisturbed."""
import itertools
import os
import re
import subprocess

import pytest

from harness import PATIENCE_S, PEERS, PLIMSOLL, ROOT, TESTS, build_peer, eventually

JOSTLE, CALLS, PROGRAMS = PLIMSOLL.with_name("jostle"), PLIMSOLL.with_name("calls"), TESTS / "holds" / "programs"
HOLDS = int(os.environ.get("PLIMSOLL_TEST_HOLDS", 200))
HARMED = 125
BEYOND_REPAIR = "receive_batch"
CASES = [case for case in subprocess.check_output([CALLS], text=True).split() if case != BEYOND_REPAIR]


def run(plimsoll, *command):
    return subprocess.run(list(map(str, command)), env=plimsoll.env, cwd=plimsoll.work, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=PATIENCE_S)


def assert_unchanged_by_holds(plimsoll, *command, may_restart=False):
    plain, holds = run(plimsoll, *command), 0
    assert plain.returncode == 0, plain.stdout + plain.stderr
    for seed in itertools.takewhile(lambda _: holds < HOLDS, itertools.count()):
        held = run(plimsoll, JOSTLE, seed, *command)
        if may_restart and held.returncode == HARMED:
            continue
        errors, _, count = held.stderr.rpartition("holds ")
        assert (held.returncode, held.stdout, errors) == (0, plain.stdout, plain.stderr), f"seed {seed}"
        holds += int(count)


@pytest.mark.parametrize("case", CASES)
def test_system_calls(plimsoll, case):
    assert_unchanged_by_holds(plimsoll, CALLS, case)


@pytest.mark.unsanitized
@pytest.mark.parametrize("case", ["children_of_threads", "children_in_turn", "threads_and_programs"])
def test_a_guard_that_keeps_losing_its_cpu(plimsoll, case):
    plimsoll.env["LD_PRELOAD"] = str(build_peer("late_ptrace", "-shared", "-fPIC"))
    assert_unchanged_by_holds(plimsoll, CALLS, case)


@pytest.mark.parametrize("case", ["write_pipe", "polling", "read_devices"])
def test_sigstop_would_be_caught(plimsoll, case):
    assert eventually(lambda: run(plimsoll, JOSTLE, "sigstop", CALLS, case).returncode)


def test_a_call_that_cannot_be_mended_is_never_resumed(plimsoll):
    def is_found_out():
        held = run(plimsoll, JOSTLE, 1, CALLS, BEYOND_REPAIR)
        assert held.returncode in (0, HARMED) and not held.stdout
        return "cannot be taken up again (recvmmsg)" in held.stderr

    eventually(is_found_out)


@pytest.mark.parametrize("command", [["bash", "pipeline.sh"], ["bash", "job_control.sh"], ["python3", "workers.py"]],
                         ids=lambda command: command[1])
def test_real_programs(plimsoll, command):
    assert_unchanged_by_holds(plimsoll, command[0], PROGRAMS / command[1])


@pytest.mark.parametrize("debugger", [
    "strace -f -o trace -e trace=write sh -c 'seq 100000 | cksum'; grep -c 'exited with 0' trace",
    "gdb -nx -q -batch -ex 'catch syscall write' -ex run -ex delete -ex continue --args seq 3 2>&1 "
    "| grep -E -o '^[123]$|call to syscall write|exited normally' | sort",
], ids=["strace", "gdb"])
def test_a_debugger_inside_the_job(plimsoll, debugger):
    plimsoll.env["JOSTLE_FOR_MEMORY"] = "1"
    assert_unchanged_by_holds(plimsoll, "sh", "-c", debugger, may_restart=True)


def test_a_child_that_is_about_to_be_traced_is_left_alone(plimsoll):
    subprocess.run(["gcc", "-o", plimsoll.work / "tracer", PROGRAMS / "tracer.c"], check=True)
    plimsoll.env["JOSTLE_FOR_MEMORY"] = "1"
    assert_unchanged_by_holds(plimsoll, "./tracer")


def test_the_helper_of_a_leak_check_is_known(plimsoll):
    source = plimsoll.write("empty.c", "int main(void) { return 0; }")
    subprocess.run(["gcc", "-fsanitize=leak", "-o", plimsoll.work / "empty", source], check=True)
    plimsoll.env.pop("LSAN_OPTIONS", None)
    seeds = itertools.count()

    def is_found_out():
        held = run(plimsoll, JOSTLE, next(seeds), "./empty")
        return held.returncode == HARMED and "as a leak check does" in held.stderr

    eventually(is_found_out)


def build_go(folder, arch="amd64"):
    subprocess.run(["go", "build", "-o", folder / "workers", PROGRAMS / "workers.go"], check=True,
                   env={**os.environ, "GOARCH": arch, "GOPROXY": "off", "CGO_ENABLED": "0"})
    return folder / "workers"


@pytest.mark.full
def test_a_jvm(plimsoll):
    subprocess.run(["javac", "-d", plimsoll.work, PROGRAMS / "Workers.java"], check=True)
    assert_unchanged_by_holds(plimsoll, "java", "Workers")


@pytest.mark.full
def test_node(plimsoll):
    assert_unchanged_by_holds(plimsoll, "node", PROGRAMS / "workers.js")


@pytest.mark.full
def test_go(plimsoll):
    assert_unchanged_by_holds(plimsoll, build_go(plimsoll.work))


def build_for_arm(folder):
    """The holder needs little of the rest, and no library."""
    source = ROOT / "src"
    holder = [*source.glob("base/*.c"), *source.glob("guard/hold/*.c"), source / "guard/process/tree.c",
              source / "guard/process/process.c",
              *(source / "sys" / f"{name}.c" for name in ("procfs", "kernel_file", "fd", "mark"))]
    for name, files in ("jostle", [TESTS / "holds/jostle.c", *holder]), ("calls", TESTS.glob("holds/calls*.c")):
        subprocess.run(["aarch64-linux-gnu-gcc", "-O1", "-static", "-D_GNU_SOURCE", f"-iquote{source}", "-Wall",
                        "-Werror", "-Wno-format-truncation", "-o", folder / name, *files, "-lm"], check=True)
    return folder / "jostle", folder / "calls"


# These have several files open that the call could have been on, or often enter a call just as they are held.
UNCLEAR_ON_ARM = {"terminal", "short_by_nature", "read_devices", "between_files", "accepting", "system_v",
                  "send_stream", "receive_all", "peek_all", "waiting_for_signals", "real_signals",
                  "alarm_ends_a_write", "polling", "go"}

# As an ordinary user, in a memory cgroup.
IN_GUEST = """\
echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/job; echo $$ >/sys/fs/cgroup/job/cgroup.procs
cat >/tmp/try <<'END'
cd /tmp; holds=0; seed=0; result=restarted
if [ $1 = calls ]; then : >plain; else "$@" >plain; fi
while [ $holds -lt {holds} ] && [ $seed -lt 8 ]; do
    jostle $((seed += 1)) "$@" >held 2>said </dev/null
    case $? in
    0) cmp -s plain held && result=same || {{ cat held; exit; }} ;;
    125) ;;
    *) cat held said; exit ;;
    esac
    holds=$((holds + $(sed -n 's/^holds //p' said)))
done
echo $result
END
for case in {cases}; do echo "== $case: $(su nobody -c "sh /tmp/try calls $case")"; done
echo 'dd if=/dev/zero bs=30M count=2 2>/dev/null | wc -c' >/tmp/dd
echo "== dd: $(su nobody -c "sh /tmp/try sh /tmp/dd")"
echo "== go: $(su nobody -c "sh /tmp/try workers")"
"""


@pytest.mark.full
@pytest.mark.unsanitized
@pytest.mark.parametrize("arch", ["amd64", "arm64"])
def test_on_another_kernel_with_cgroup_v2(plimsoll, arch):
    programs = build_for_arm(plimsoll.work) if arch == "arm64" else (JOSTLE, CALLS)
    script = plimsoll.write("script", IN_GUEST.format(holds=HOLDS // 5, cases=" ".join(CASES)))
    console = subprocess.run([PEERS / "guest", "run", script, *programs, build_go(plimsoll.work, arch)], check=True,
                             env={**os.environ, "GUEST_ARCH": arch}, text=True, errors="replace",
                             stdout=subprocess.PIPE).stdout
    results = dict(re.findall(r"== (\w+): (.*)", console))
    excused = {case for case in results if arch == "arm64" and case in UNCLEAR_ON_ARM and results[case] == "restarted"}
    assert {case for case in results if results[case] == "same"} | excused == {*CASES, "dd", "go"}, console
