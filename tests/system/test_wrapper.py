"""The wrapper and its watcher, with the test in the part of HTCondor's starter and startd."""
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import PLIMSOLL, TESTS, eventually

STATIC = PLIMSOLL.with_name("plimsoll-static")
needs_static = pytest.mark.skipif(not STATIC.exists(), reason="this build has no plimsoll-static")

SITE_CONFIG = """
USER_JOB_WRAPPER = /opt/site-wrapper
STARTD_CRON_JOBLIST = BENCH
use POLICY : HOLD_IF_MEMORY_EXCEEDED
"""
STOP_REASON = '"Job has gone over memory limit of 128 megabytes. Last measured usage: 129 megabytes. ' \
              'It was stopped there, and may need more."'
KNOBS = ("PREEMPT", "WANT_SUSPEND", "WANT_HOLD", "WANT_HOLD_REASON", "WANT_HOLD_SUBCODE", "MAXJOBRETIREMENTTIME")


def startd_knobs(plimsoll, config, *knobs):
    plimsoll.config.write_text(config)
    return plimsoll("config-val", "-subsystem", "STARTD", *knobs).stdout.splitlines()


def enter_slot(plimsoll, slot="", job=""):
    """Sets up a slot of 128 MB as the starter does. Later lines of an ad replace earlier ones."""
    for variable, sample, more in (("MACHINE", "machine", f"PREEMPT = false\n{slot}"), ("JOB", "job", job)):
        text = (TESTS / "samples" / f"wrapper-{sample}.ad").read_text().rstrip()
        plimsoll.env[f"_CONDOR_{variable}_AD"] = str(plimsoll.write(f".{sample}.ad", f"{text}\n{more}\n"))
    plimsoll.env["_CONDOR_WRAPPER_ERROR_FILE"] = str(plimsoll.work / ".job_wrapper_failure")
    plimsoll.add_hog()


def enter_guarded_slot(plimsoll, site=""):
    [preempt] = startd_knobs(plimsoll, site + plimsoll("wrapper-config").stdout, "PREEMPT")
    enter_slot(plimsoll, f"PREEMPT = {preempt}")


def limit_of(plimsoll, mb):
    """The limit at which a job that wants this much is stopped, or None."""
    done = plimsoll("./hog", mb, 0.2, status=None)
    found = re.search(r"over its limit of (\d+) MB", done.stderr)
    assert done.returncode == (-signal.SIGKILL if found else 0), done.stderr
    assert not (plimsoll.work / ".job_wrapper_failure").exists()
    return found and int(found[1])


class Watcher:
    def __init__(self, plimsoll, *arguments, **options):
        self.path = plimsoll.work / "published"
        with self.path.open("w") as out:
            self.process = plimsoll.start("wrapper-watcher", *arguments, stdout=out, **options)

    def value(self, name):
        return eventually(lambda: re.findall(rf"^{name} = (.*)\n", self.path.read_text(), re.M), name)[-1]

    def last_ad(self):
        ads = eventually(lambda: re.findall(r"^(PlimsollStopped = .*)\n-", self.path.read_text(), re.M), "an ad")
        return ads[-1]

    def figures(self, pid):
        return re.findall(rf"\bp{pid}={{(\d+),(\d+)}}", self.last_ad())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


def judge(plimsoll, knobs, slot, job):
    """The values of these knobs for a job in a slot."""
    files = plimsoll.write("my.ad", slot + "\n"), plimsoll.write("target.ad", job + "\n")
    return plimsoll("eval", "-quiet", "-my-file", files[0], "-target-file", files[1], *knobs).stdout.splitlines()


def test_the_lines_pass_check_and_may_be_read_twice(plimsoll):
    lines = plimsoll("wrapper-config").stdout
    for config in (lines, SITE_CONFIG + lines, SITE_CONFIG + lines + lines):
        plimsoll("check", "--strict", plimsoll.write("site.conf", config))
    knobs = (*KNOBS, "STARTD_ATTRS", "STARTD_CRON_JOBLIST", "PlimsollSiteWrapper")
    once = startd_knobs(plimsoll, SITE_CONFIG + lines, *knobs)
    assert once == startd_knobs(plimsoll, SITE_CONFIG + lines + lines, *knobs)
    assert once[-2:] == ["BENCH PLIMSOLL", '"/opt/site-wrapper"']
    assert plimsoll("config-val", "-subsystem", "STARTER", "USER_JOB_WRAPPER").stdout == f"{PLIMSOLL}\n"


def test_the_lines_hold_the_stopped_job_and_leave_others_to_the_site(plimsoll):
    site = "PREEMPT = TARGET.Old ? true : false\nWANT_SUSPEND = TARGET.Old || true\nMAXJOBRETIREMENTTIME = 60\n" \
           'WANT_HOLD = TARGET.Old\nWANT_HOLD_REASON = "too old"\nWANT_HOLD_SUBCODE = 7\n'
    knobs = startd_knobs(plimsoll, site + plimsoll("wrapper-config").stdout, *KNOBS)
    slot = "PlimsollStopped = [p41={129,128};]"
    preempt, suspend, hold, reason, subcode, retirement = judge(plimsoll, knobs, slot, "JobPid = 41\nOld = false")
    assert (preempt, suspend, hold, subcode, retirement) == ("true", "false", "true", "102", "-1")
    assert "limit of 128 megabytes. Last measured usage: 129 megabytes" in reason
    for slot, job in ((slot, "JobPid = 4"), (slot, ""), ("Memory = 128", "JobPid = 41")):
        assert judge(plimsoll, knobs, slot, "Old = true\n" + job) == ["true", "true", "true", '"too old"', "7", "60"]
        assert judge(plimsoll, knobs[:1], slot, "Old = false\n" + job) == ["false"]


def test_the_sites_rule_waits_for_the_usage_of_a_released_jobs_new_run(plimsoll):
    preempt, stale = startd_knobs(plimsoll, SITE_CONFIG + plimsoll("wrapper-config").stdout,
                                  "PREEMPT", "PlimsollStaleUsage")
    slot = f"Memory = 128\nPlimsollStaleUsage = {stale}"
    jobs = "LastHoldReasonCode = 21", "LastHoldReasonCode = 21\nJobPid = 41", ""
    assert [judge(plimsoll, [preempt], slot, f"JobUniverse = 5\nMemoryUsage = 147\n{job}") for job in jobs] == [
        ["false"], ["true"], ["true"]]


def test_a_path_that_no_config_can_spell_is_refused(plimsoll):
    copy = shutil.copy(PLIMSOLL, plimsoll.work / "two\nlines")
    done = plimsoll("wrapper-config", executable=copy, status=1)
    assert not done.stdout and "line break" in done.stderr


def test_streams_arguments_and_status_pass_through_the_sites_wrapper(plimsoll):
    site = plimsoll.write("a site/wrapper", '#!/bin/sh\necho site\nexec "$@"\n')
    enter_slot(plimsoll, f'PlimsollSiteWrapper = "{site}"')
    done = plimsoll("/bin/sh", "-c", 'cat; printf "[%s]" "$@" >&2; exit 7', "job", "--help", "", "a b",
                    input="in\n", status=7)
    assert (done.stdout, done.stderr) == ("site\nin\n", "[--help][][a b]")


def test_it_does_not_wrap_itself(plimsoll):
    enter_slot(plimsoll, f'PlimsollSiteWrapper = "{PLIMSOLL}"')
    with plimsoll.start("/bin/sh", "-c", "echo $PPID") as wrapper:
        assert int(wrapper.stdout.read()) == wrapper.pid


def test_signals_pass_both_ways(plimsoll):
    enter_slot(plimsoll)
    plimsoll("/bin/sh", "-c", "kill -USR2 $$", status=-signal.SIGUSR2)
    with plimsoll.start("/bin/sh", "-c", "trap 'exit 85' TERM; echo ready; sleep 600 & wait") as wrapper:
        assert wrapper.stdout.readline() == "ready\n"
        wrapper.terminate()
        assert wrapper.wait() == 85


def test_a_job_may_use_the_commands_and_have_a_bare_name(plimsoll):
    enter_slot(plimsoll, job='PreserveRelativeExecutable = true\nCmd = "echo"')
    assert plimsoll("echo", "hello").stdout == "hello\n"
    assert plimsoll(PLIMSOLL, "--version").stdout.startswith("plimsoll ")
    assert "cannot run ./absent" in plimsoll("./absent", status=127).stderr


@pytest.mark.parametrize("slot, limit", [
    ("", 128),
    ("PREEMPT = MemoryUsage > Memory * 1.25", 160),
    ('PREEMPT = MemoryUsage > Memory * 1.25\nPlimsollLimitPolicy = "hard"', 160),
    ("PREEMPT_VANILLA = TARGET.ResidentSetSize > 64 * 1024", 64),
    ("PREEMPT = KeyboardIdle < 60", 128),
    ('PlimsollLimitPolicy = "custom"\nPlimsollCustomLimit = Memory + 20', 148),
    ('PlimsollLimitPolicy = "none"', None),
])
def test_the_limit_is_the_slots_or_the_sites(plimsoll, slot, limit):
    enter_slot(plimsoll, slot)
    assert limit_of(plimsoll, (limit or 128) - 20) is None
    assert limit_of(plimsoll, 250) == limit


def test_other_policy_and_an_earlier_runs_usage_stop_nothing(plimsoll):
    enter_slot(plimsoll, "PREEMPT = TARGET.Absent || KeyboardIdle < 60 || MemoryUsage > Memory\n"
               "WANT_SUSPEND = true\nSUSPEND = true\nMemoryUsage = 147",
               "PeriodicHold = true\nResidentSetSize = 150000\nMemoryUsage = ((ResidentSetSize + 1023) / 1024)")
    assert plimsoll("./hog", 50, 0.2).stderr == ""


@pytest.mark.parametrize("slot, cause", [
    ("PREEMPT = MemoryUsage > (Memory", "PREEMPT is not an expression"),
    ("PREEMPT = MemoryUsage > request_memory * 2", "request_memory is undefined"),
    ('PlimsollLimitPolicy = "firm"', "must be hard, custom or none"),
    ('PlimsollLimitPolicy = "custom"\nPlimsollCustomLimit = Memroy * 2', "Memroy is undefined"),
])
def test_a_broken_policy_is_told_of_and_fails_no_job(plimsoll, slot, cause):
    enter_slot(plimsoll, slot)
    said = plimsoll("./hog", 10, 0).stderr
    assert cause in said and "the built-in limit applies" in said
    assert limit_of(plimsoll, 250) == 128


def test_a_rule_that_is_undefined_but_not_about_memory_is_not_told_of(plimsoll):
    enter_guarded_slot(plimsoll, "PREEMPT = TARGET.IsGuest\n")
    assert plimsoll("./hog", 10, 0).stderr == ""


def test_a_job_runs_without_its_ads(plimsoll):
    enter_slot(plimsoll)
    (plimsoll.work / ".job.ad").unlink()
    assert limit_of(plimsoll, 250) == 128
    (plimsoll.work / ".machine.ad").unlink()
    assert "no memory limit" in plimsoll("/bin/sh", "-c", "exit 4", status=4).stderr
    plimsoll.env["_CONDOR_SLOT"] = ""  # as in the local universe
    assert plimsoll("/bin/sh", "-c", "exit 4", status=4).stderr == ""


def test_a_stopped_job_is_published_until_it_is_held_by_any_watcher(plimsoll):
    enter_guarded_slot(plimsoll)
    with plimsoll.start("./hog", 250, 600) as wrapper:
        try:
            with Watcher(plimsoll) as first:
                [(used, limit)] = eventually(lambda: first.figures(wrapper.pid), "the figures")
                assert 128 == int(limit) < int(used)
            wrapper.send_signal(signal.SIGCONT)
            with Watcher(plimsoll) as second:
                assert second.figures(wrapper.pid) == [(used, limit)]
                wrapper.terminate()
                assert wrapper.wait() == -signal.SIGKILL
                eventually(lambda: not second.figures(wrapper.pid), "the figures to go")
        finally:
            wrapper.kill()


def test_a_job_can_publish_only_figures_and_only_as_itself(plimsoll):
    job = ("import os, socket, sys\n"
           "names = ['1}; p1={9-8-', '99999999999-1-', '5-4-', '7-6-']\n"
           "sockets = [socket.socket(socket.AF_UNIX) for _ in names]\n"
           "for each, name in zip(sockets, names):\n"
           "    each.bind(f'\\0plimsoll-stopped-{name}{os.getpid()}'); each.listen()\n"
           "print(os.getpid(), flush=True); sys.stdin.read()")
    enter_guarded_slot(plimsoll)
    with plimsoll.start(sys.executable, "-c", job, stdin=subprocess.PIPE) as wrapper:
        pid = int(wrapper.stdout.readline())
        with Watcher(plimsoll) as watcher:
            assert watcher.figures(pid) in ([("5", "4")], [("7", "6")])
            assert not watcher.figures(1) and not watcher.figures(wrapper.pid)


@pytest.mark.parametrize("slot, names", [
    ("", "CGROUP_MEMORY_LIMIT_POLICY"),
    ("", "SYSTEM_PERIODIC_HOLD, cgroup_memory_limit_policy"),
    ("", "CGROUP_MEMORY_LIMIT_POLCY"),
    ('PlimsollLimitPolicy = "custom"\nPlimsollCustomLimit = Memory + 20', "CGROUP_MEMORY_LIMIT_POLICY"),
    ("PREEMPT = MemoryUsage > Memory * 1.25", "WANT_HOLD CGROUP_MEMORY_LIMIT_POLICY"),
    ("PREEMPT = MemoryUsage > request_memory", "CGROUP_MEMORY_LIMIT_POLICY"),
])
def test_a_rule_that_only_warns_stops_nothing(plimsoll, slot, names):
    enter_slot(plimsoll, f'PlimsollWarnOnly = "{names}"\n{slot}')
    assert "but only warns" in plimsoll("./hog", 200, 0.2).stderr


def test_the_limit_stands_while_other_rules_only_warn(plimsoll):
    enter_slot(plimsoll, 'PlimsollWarnOnly = "SYSTEM_PERIODIC_HOLD_DISK"')
    assert limit_of(plimsoll, 250) == 128


@pytest.mark.parametrize("knob", ["SLOT_TYPE_1_PREEMPT", "SLOT_TYPE_10_WANT_HOLD", "STARTD.PREEMPT_VANILLA"])
def test_the_lines_add_to_the_policy_of_a_slot_type(plimsoll, knob):
    rule = startd_knobs(plimsoll, f"{knob} = TARGET.Old\n" + plimsoll("wrapper-config").stdout, knob)
    assert [judge(plimsoll, rule, "PlimsollStopped = [p41={129,128};]", job) for job in (
        "JobPid = 41\nOld = false", "JobPid = 4\nOld = false", "JobPid = 4\nOld = true")] == [
        ["true"], ["false"], ["true"]]


def test_a_stop_is_known_by_its_slot_but_not_taken_for_the_next_jobs(plimsoll):
    preempt = startd_knobs(plimsoll, plimsoll("wrapper-config").stdout, "PREEMPT")
    slot = 'PlimsollStoppedSlots = [slot1_2={129,128,1000};]\nName = "%s@host"\nJobStart = %d'
    assert [judge(plimsoll, preempt, slot % each, "JobPid = 4") for each in (
        ("slot1_2", 990), ("slot1_2", 1000), ("slot1_3", 990))] == [["true"], ["false"], ["false"]]


def test_the_usage_of_a_stopped_job_is_that_of_its_stop(plimsoll):
    [metric] = startd_knobs(plimsoll, plimsoll("wrapper-config").stdout, "MEMORY_USAGE_METRIC")
    assert [judge(plimsoll, ["Usage"], f"Usage = {metric}\nResidentSetSize = 3000\n{job}", "A = 1") for job in (
        f"HoldReason = {STOP_REASON}", f"LastHoldReason = {STOP_REASON}", f"LastHoldReason = {STOP_REASON}\nJobPid = 4",
        'HoldReason = "by hand"', "")] == [["129"], ["129"], ["3"], ["3"], ["3"]]


def test_why_names_the_wrapper_and_the_true_peak(plimsoll):
    plimsoll.write("job.ad", "ClusterId = 1\nProcId = 0\nJobStatus = 5\nRequestMemory = 128\nMemoryProvisioned = 128\n"
                             "ResidentSetSize_RAW = 3000\nHoldReasonCode = 21\nHoldReasonSubCode = 102\n"
                             f"HoldReason = {STOP_REASON}\n")
    said = plimsoll("why", "1.0", "--jobs", "job.ad").stdout
    assert "peaked at 129 MB" in said and "job wrapper, plimsoll, stopped it" in said and "person" not in said


def test_a_login_that_passes_the_limit_ends_and_holds_nothing(plimsoll):
    enter_guarded_slot(plimsoll)
    plimsoll.env["_CONDOR_JOB_PIDS"] = "41"
    said = plimsoll("/bin/sh", "-c", "./hog 250 600", "/scratch/.condor_ssh_to_job_1/sshd_config",
                    status=-signal.SIGKILL).stderr
    assert "stopped the login" in said and "held" not in said


def test_a_container_is_the_wrappers_first_child(plimsoll):
    enter_slot(plimsoll)
    plimsoll.write(".docker_sock", "")
    with plimsoll.start("/bin/sh", "-c", "echo $$; read line", stdin=subprocess.PIPE) as wrapper:
        job, children = wrapper.stdout.readline().strip(), Path(f"/proc/{wrapper.pid}/task/{wrapper.pid}/children")
        eventually(lambda: children.read_text().split()[:1] == [job], "the sentinel to step back")


def test_the_administrator_hears_of_stops_warnings_and_a_broken_policy(plimsoll):
    mail = plimsoll.write("mail", '#!/bin/sh\n{ echo "$@"; cat; } > draft; mv draft mailed\n')
    with Watcher(plimsoll, mail, "ada, root") as watcher:
        name = f"PlimsollWatcher = {watcher.value('PlimsollWatcher')}"
        assert watcher.value("PlimsollVersion").strip('"') in plimsoll("--version").stdout
        enter_slot(plimsoll, f'{name}\nPREEMPT = MemoryUsage > Memroy\nPlimsollWarnOnly = "CGROUP_MEMORY_LIMIT_POLICY"')
        plimsoll("./hog", 200, 0.2)
        eventually((plimsoll.work / "mailed").exists, "the mail")
        assert " ada root\n" in plimsoll.read("mailed") and "Memroy" in plimsoll.read("mailed")
        eventually(lambda: "Memroy" in watcher.value("PlimsollPolicyError"), "the error")
        watcher.process.send_signal(signal.SIGHUP)
        eventually(lambda: watcher.value("PlimsollPolicyError") == '""', "a reconfig to clear it")

        enter_slot(plimsoll, name)
        assert limit_of(plimsoll, 250) == 128
        eventually(lambda: watcher.value("PlimsollStopCount") == watcher.value("PlimsollWarningCount") == "1", "counts")


def test_an_upgrade_reaches_the_watcher(plimsoll):
    installed = shutil.copy(PLIMSOLL, plimsoll.work / "installed")
    with Watcher(plimsoll, executable=installed) as watcher:
        watcher.last_ad()
        plimsoll.write("newer", "#!/bin/sh\necho 'PlimsollVersion = \"99\"'\n").rename(installed)
        eventually(lambda: watcher.value("PlimsollVersion") == '"99"', "the new program")


def test_the_watcher_ends_with_its_reader(plimsoll):
    with plimsoll.start("wrapper-watcher") as watcher:
        assert watcher.stdout.readline().startswith("PlimsollStopped = [")
        watcher.stdout.close()
        assert watcher.wait() in (0, -signal.SIGPIPE)


@needs_static
def test_a_lone_static_copy_names_itself_and_knows_its_user(plimsoll):
    copy = shutil.copy(STATIC, plimsoll.work / "a $(copy)")
    plimsoll.config.write_text(plimsoll("wrapper-config", executable=copy).stdout)
    for knob, value in (("USER_JOB_WRAPPER", f"{copy}\n"), ("USERNAME", plimsoll("config-val", "USERNAME").stdout)):
        assert plimsoll("config-val", knob, executable=copy).stdout == value
    homes = "eval", "-quiet", 'userHome("root")', 'userHome("-no such user")', 'userHome("0")'
    assert plimsoll(*homes, executable=copy).stdout == plimsoll(*homes).stdout


@needs_static
@pytest.mark.full
def test_the_static_program_needs_no_other_file(plimsoll):
    shutil.copy(STATIC, plimsoll.work / "alone")
    done = subprocess.run(["chroot", plimsoll.work, "/alone", "config-val", "USERNAME"], text=True,
                          capture_output=True, env={"PATH": plimsoll.env["PATH"]})
    assert (done.stdout, done.stderr) == (f"uid{os.geteuid()}\n", "")
