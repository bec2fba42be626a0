"""`plimsoll check`: what it finds, what it leaves alone, and how it reports and mends."""
import json
import re
import shutil

import pytest
from harness import ROOT, SHARED, TESTS, CondorPool, build_hog, eventually

GLIDEIN = TESTS / "scenarios" / "glidein-policy"


def findings(plimsoll, *args):
    return json.loads(plimsoll("check", "--json", *args, status=None).stdout)


def alarms(plimsoll, *args):
    return {(each["line"], each["kind"]) for each in findings(plimsoll, *args) if each["severity"] != "note"}


def as_submit_file(text):
    """A case may leave out its queue statement."""
    return text + ("" if re.search(r"(?m)^queue", text) else "queue\n")


def mismatches(plimsoll, cases):
    """Checks each file of a list of cases, and gives those whose alarms are not the marked ones."""
    parts = re.split(r"(?m)^=== (.+)\n", cases.read_text())[1:]
    assert parts
    wrong = {}
    for heading, marked in zip(parts[::2], parts[1::2]):
        name, *options = heading.split()
        if name.endswith(".sub"):
            marked = "executable = /bin/true\n" + as_submit_file(marked)
        expected = {(number, line.split(" <<< ")[1])
                    for number, line in enumerate(marked.splitlines(), 1) if " <<< " in line}
        found = alarms(plimsoll, *options, plimsoll.write(name, re.sub(r" <<< .*", "", marked)))
        if not expected <= found or {line for line, _ in found} - {line for line, _ in expected}:
            wrong[name] = {"expected": expected, "found": found}
    return wrong


@pytest.mark.parametrize("cases", ["faulty.txt", "clean.txt"])
def test_own_cases(plimsoll, cases):
    assert mismatches(plimsoll, TESTS / "check" / cases) == {}


@pytest.mark.parametrize("suite", ["check", "check-reported"])
def test_conformance_cases(plimsoll, suite):
    folder = TESTS / "conformance" / suite
    for case in json.loads((folder / "labels.json").read_text()):
        found = alarms(plimsoll, folder / case["file"])
        assert {(fault["line"], fault["kind"]) for fault in case["faults"]} <= found, case["file"]
        assert case["faults"] or not found, case["file"]


def test_every_kind_has_a_wrong_and_a_right_example_in_the_manual(plimsoll):
    kinds = re.findall(r'= \{"([a-z-]+)", [tf]', (ROOT / "src" / "check" / "kinds.c").read_text())
    manual = (ROOT / "docs" / "checks.md").read_text()
    examples = re.findall(r"(?ms)^### `([a-z-]+)`$.*?^```diff\n# ([^\n]+)\n(.*?)^```", manual)
    assert sorted(kind for kind, _, _ in examples) == sorted(kinds)
    for kind, heading, diff in examples:
        name, *options = heading.split()
        found = {}
        for side in "-+":
            text = "".join(line[2:] + "\n" for line in diff.splitlines() if line[0] in (side, " "))
            if name.endswith(".sub"):
                text = "executable = /bin/true\n" + as_submit_file(text)
            found[side] = findings(plimsoll, *options, plimsoll.write(name, text))
        assert kind in {each["kind"] for each in found["-"]}, kind
        assert all(each["severity"] == "note" for each in found["+"]), kind
        assert kind == "memory-limit" or kind not in {each["kind"] for each in found["+"]}, kind


def test_the_glidein_mistakes_are_each_found_in_their_file(plimsoll):
    def found(name):
        return {(each["line"], each["kind"]) for each in findings(plimsoll, GLIDEIN / name)}

    assert found("policy.conf") >= {
        (2, "unknown-function"), (3, "unknown-function"), (2, "margin-wrong-side"), (4, "unbracketed-argument"),
        (8, "overwritten-setting"), (9, "overwritten-setting"), (5, "retry-subcode")}
    assert found("job.sub") == {(14, "environment-comma"), (16, "submit-name-in-expression")}
    assert (6, "hidden-preempt") in found("policy-unbracketed.conf")
    plimsoll("check", "--strict", *(GLIDEIN / name for name in ["policy-fixed.conf", "job-fixed.sub", "innocent.sub"]))


def test_a_finding_shows_its_line_its_chain_and_its_fix(plimsoll):
    plimsoll.write("site.conf", 'OVER = ("Größe" == Owner || MemoryUsage * 1.1 > Memory)\n'
                                "use POLICY : WANT_HOLD_IF(OVER, 102, over)\n")
    assert plimsoll("check", "site.conf").stdout.splitlines() == [
        "site.conf:1:29: warning: the margin lowers the limit: PREEMPT fires at 91% of Memory, "
        "on jobs that are within it [margin-wrong-side]",
        '    1 | OVER = ("Größe" == Owner || MemoryUsage * 1.1 > Memory)',
        "      |                             ^~~~~~~~~~~~~~~~~~~~~~~~~~",
        "  via = $(OVER) in use POLICY:WANT_HOLD_IF at site.conf:2",
        '  fix = OVER = ("Größe" == Owner || MemoryUsage > Memory * 1.1)',
        "0 errors, 1 warning, 0 notes."]
    plimsoll("check", "--strict", "site.conf", status=1)


def test_a_continued_statement_is_reported_at_its_start_and_shown_at_its_fault(plimsoll):
    plimsoll.write("site.conf", "SYSTEM_PERIODIC_HOLD = JobStatus == 2 && \\\n    now() > 5\n")
    [finding] = findings(plimsoll, "site.conf")
    assert [finding[key] for key in ("line", "column", "exact_line", "exact_column")] == [1, 1, 2, 5]
    assert finding["fix"] == "    time() > 5"


def test_fix_changes_only_what_is_certain_and_keeps_every_other_byte(plimsoll):
    before = ("\ufeff# café\r\nLIMIT = 8000  # agreed\r\n"
              "PREEMPT =\tisDefined(MemoryUsage) && MemoryUsage > $(LIMIT) && Owner != “ops”\r\n"
              "SYSTEM_PERIODIC_HOLD = MemoryUsage * 1.1 > RequestMemory")
    real = plimsoll.write("real.conf", before)
    real.chmod(0o660)
    (plimsoll.work / "site.conf").symlink_to("real.conf")
    shown = plimsoll("check", "--fix", "site.conf").stdout
    assert "-LIMIT = 8000  # agreed\n+# agreed\n+LIMIT = 8000\n" in shown
    assert real.read_bytes().decode() == (
        before.replace("LIMIT = 8000  # agreed", "# agreed\r\nLIMIT = 8000").replace("isDefined", "!isUndefined")
        .replace("“ops”", '"ops"'))
    assert real.stat().st_mode & 0o777 == 0o660 and (plimsoll.work / "site.conf").is_symlink()


@pytest.mark.parametrize("before, after", [
    ("START = OpSys == ‘LINUX’\n", 'START = OpSys == "LINUX"\n'),
    ("SYSTEM_PERIODIC_HOLD = isDefined(MemoryUsage) && MemoryUsage * 2 > RequestMemory\n", None),
    ("SYSTEM_PERIODIC_REMOVE = NumJobStarts > 9 || RemoveMe != undefined\n", None),
    ("WELL = Health != undefined\nSTART = $(WELL)\nPREEMPT = TotalJobRunTime > 9000 || $(WELL)\n", None),
    ("ENABLE_RUNTIME_CONFIG = yes\n", "ENABLE_RUNTIME_CONFIG = true\n"),
    ("JOB_DEFAULT_REQUESTMEMORY = roundUp(100, 512)\n", None),
    ("OVER = (TARGET.MemoryUsage > 8000)\nPREEMPT = $(OVER)\nSYSTEM_PERIODIC_HOLD = $(OVER)\n", None)])
def test_fix_neither_hides_a_fault_nor_changes_a_sound_rule(plimsoll, before, after):
    config = plimsoll.write("site.conf", before)
    plimsoll("check", "--fix", config, status=None)
    assert config.read_text() == (after or before)


def test_a_mistake_repeated_on_a_line_is_told_once_and_mended_throughout(plimsoll):
    [finding] = findings(plimsoll, plimsoll.write("site.conf", "START = isDefined(Owner) && isDefined(Cmd)\n"))
    assert finding["fix"] == "START = !isUndefined(Owner) && !isUndefined(Cmd)"
    assert "1 error, 0 warnings, 0 notes." in plimsoll("check", "site.conf", status=1).stdout


def test_commands_run_only_when_allowed(plimsoll):
    plimsoll.write("emit", "#!/bin/sh\ntouch ran\necho 'PREEMPT = now() > 1'\n")
    plimsoll.write("site.conf", "include command : ./emit\nLOCAL_CONFIG_FILE = ./emit |\n")
    plimsoll.write("job.sub", "executable = /bin/true\ninclude : ./emit |\nqueue from ./emit |\n")
    assert [each["kind"] for each in findings(plimsoll, "site.conf", "job.sub")][:3] == ["not-read"] * 3
    assert not (plimsoll.work / "ran").exists()
    assert "unknown-function" in plimsoll("check", "--allow-commands", "site.conf", status=1).stdout


def test_files_are_read_together_and_the_default_is_the_machines_config(plimsoll):
    plimsoll.write("config.d/10-limit", "LIMIT = 8000\n")
    plimsoll.write("config.d/20-rule", "SYSTEM_PERIODIC_HOLD = MemoryUsage > $(LIMIT)\n")
    plimsoll("check", "--strict", "config.d/20-rule")
    plimsoll("check", "--whole", "config.d/20-rule", status=1)
    plimsoll("check", "config.d/10-limit", "config.d/20-rule")
    plimsoll.config.write_text("LOCAL_CONFIG_DIR = config.d\n")
    for arguments in [(), ("config.d",)]:
        assert "config.d/20-rule:1:24: note: SYSTEM_PERIODIC_HOLD fires when MemoryUsage passes 7.81 GB" in (
            plimsoll("check", *arguments).stdout)


def test_a_dags_nodes_are_checked_with_their_vars(plimsoll):
    plimsoll.write("node.sub", "executable = /bin/true\nrequest_memory = $(size)\nqueue\n")
    plimsoll.write("flow", 'JOB A node.sub\nVARS A size="2GB"\n')
    plimsoll.write("flow.dag", 'JOB A node.sub\nVARS A size="now()"\n')
    assert findings(plimsoll, "flow") == []
    assert [each["kind"] for each in findings(plimsoll, "flow.dag")] == ["unknown-function"]


def test_standard_input_and_files_that_cannot_be_read(plimsoll):
    assert "-:1:11: error" in plimsoll("check", "-", input="PREEMPT = now() > 1\n", status=1).stdout
    assert "-:2:18: warning" in plimsoll("check", "-", input="executable = x\nrequest_memory = 8\nqueue\n").stdout
    assert "absent.conf" in plimsoll("check", "absent.conf", status=2).stderr
    assert "--host needs" in plimsoll("check", "--host", "", status=2).stderr
    plimsoll("check", plimsoll.write("core.conf", b"\x7fELF\0\n{{ a }}\n"), status=1)
    assert "UTF-8" in plimsoll("check", plimsoll.write("wide.conf", "A = 1\n".encode("utf-16")), status=1).stdout


def test_a_files_text_cannot_drive_the_terminal(plimsoll):
    shown = plimsoll("check", plimsoll.write("site.conf", "PREEMPT = \x1b[2J\n"), status=1).stdout
    assert "\x1b" not in shown and "\\x1b[2J" in shown


@pytest.mark.parametrize("config, starts", [
    ("glidein-policy/policy.conf", False), ("wasted-memory/policy-ignored.conf", False),
    ("glidein-policy/policy-fixed.conf", True), ("retry-memory/policy-wrong-subcode.conf", True),
    ("wasted-memory/policy.conf", True), ("startd-limit/schedd-limit.conf", True),
    ("startd-limit/startd-limit.conf", True)])
def test_a_pool_refuses_only_policy_that_cannot_be_evaluated(plimsoll, config, starts):
    shutil.copy(TESTS / "scenarios" / config, plimsoll.config)
    plimsoll.write("job.sub", "executable = /bin/true\nhold = true\nqueue\n")
    done = plimsoll("submit", "job.sub", status=None)
    assert (done.returncode == 0) == starts, done.stderr
    assert (": error: " in done.stderr) != starts


@pytest.mark.parametrize("config", [
    "SYSTEM_PERIODIC_HOLD = NumJobStarts > 9 || isDefined(Flag)",
    "SYSTEM_PERIODIC_HOLD = false && isDefined(Flag)",
    "SYSTEM_PERIODIC_HOLD = NumJobStarts > 9\nSYSTEM_PERIODIC_HOLD_REASON = too many starts",
    "Hours = 4\nSYSTEM_PERIODIC_HOLD = JobStatus == 2 && time() - JobCurrentStartDate > Hours * 3600",
    "STARTD_CRON_JOBLIST = A\nSTARTD_CRON_A_EXECUTABLE = /a\nWell = false\nPREEMPT = Well =?= false",
    "LIMIT = 9\nJOB_TRANSFORM_NAMES = A\nJOB_TRANSFORM_A @=x\nREQUIREMENTS RequestCpus > $(LIMIT)\nSET A 1\n@x",
    "DEFRAG_REQUIREMENTS = (\nuse FEATURE : AssignProjectName(projects)",
    "use FEATURE : TESTINGMODE_POLICY_VALUES\nSTART = $(TESTINGMODE_START) && $(MAX_JOBS_PER_OWNER) > 0"])
def test_a_pool_takes_what_works_in_htcondor(plimsoll, config):
    plimsoll.config.write_text(config + "\n")
    plimsoll("submit", plimsoll.write("job.sub", "executable = /bin/true\nhold = true\nqueue\n"))


@pytest.mark.skipif(not (SHARED / "corpus").exists(), reason="the corpus is not here")
def test_real_files_draw_only_the_findings_that_were_read_and_found_true(plimsoll):
    found = {(path.stem, kind) for folder in ("config", "submit") for path in (SHARED / "corpus" / folder).iterdir()
             for _, kind in alarms(plimsoll, path)}
    assert found == {
        ("ce-router-defaults", "malformed-macro"), ("chtc-llm", "overwritten-setting"), ("htcondor-dag-a", "refused"),
        ("htcondor-held-node", "unbounded-release"), ("htcondor-periodic-release", "unbounded-release"),
        ("pegasus-pilot", "malformed-macro"), ("pegasus-stage-out", "environment-comma"), ("vscode-sleep", "refused")}


@pytest.mark.full
def test_the_suggested_lines_make_the_glidein_policy_work_on_htcondor(plimsoll):
    lines = (GLIDEIN / "policy.conf").read_text().splitlines()
    for finding in findings(plimsoll, GLIDEIN / "policy.conf"):
        if finding["fix"]:
            lines[finding["exact_line"] - 1] = finding["fix"]
    mended = plimsoll.write("policy.conf", "\n".join(lines) + "\n")
    plimsoll("check", "--strict", mended)

    with CondorPool(TESTS / "scenarios" / "fast.conf", mended) as pool:
        for path in (build_hog(), GLIDEIN / "job.sub", GLIDEIN / "innocent.sub"):
            shutil.copy(path, pool.work)
        pool("condor_submit", "job.sub")
        pool("condor_submit", "innocent.sub")
        eventually(lambda: pool("condor_q", "1", "-af", "HoldReasonCode", "HoldReasonSubCode").stdout == "21 102\n",
                   "the hold")
        eventually(lambda: pool("condor_history", "2", "-af", "JobStatus", "ExitCode").stdout == "4 0\n",
                   "the innocent job to finish")
