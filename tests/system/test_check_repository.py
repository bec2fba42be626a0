"""`plimsoll check` on a site's repository: its hosts, its templates, its own settings, and CI."""
import json
import re

import pytest
from harness import ROOT
from test_check import alarms, findings

HOLDS = "use ROLE : Execute\nuse POLICY : HOLD_IF_MEMORY_EXCEEDED\nCeiling = 8000\nSTARTD_ATTRS = Ceiling\n"


def kinds(plimsoll, *args):
    return [each["kind"] for each in findings(plimsoll, *args) if each["severity"] != "note"]


@pytest.mark.parametrize("schedd, startd, expected", [
    ("SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 26 && NumHolds < 3", "", ["wrong-hold-code"]),
    ("SYSTEM_PERIODIC_RELEASE = HoldReasonCode == 21 && NumHolds < 3", "", ["no-memory-growth"]),
    ("SYSTEM_PERIODIC_HOLD = MemoryUsage > Ceiling", "", ["wrong-ad"]),
    ("SYSTEM_PERIODIC_HOLD = MemoryUsage > $(Ceiling)", "", ["undefined-macro"]),
    ("", "SYSTEM_PERIODIC_REMOVE = NumJobStarts > 9", ["wrong-host"]),
    ("SYSTEM_PERIODIC_REMOVE = NumJobStarts > 9", "SYSTEM_PERIODIC_REMOVE = NumJobStarts > 5", []),
    ("Tier = 1\nSUBMIT_ATTRS = Tier", "START = TARGET.Tier < 2", [])])
def test_two_hosts_are_judged_as_one_pool(plimsoll, schedd, startd, expected):
    plimsoll.write("submit/10-site", f"use ROLE : Submit\n{schedd}\n")
    plimsoll.write("execute/10-site", f"{HOLDS}{startd}\n")
    assert kinds(plimsoll, "--host", "submit", "--host", "execute") == expected


def test_a_shared_file_is_reported_once_and_files_can_be_checked_apart(plimsoll):
    plimsoll.write("common", "DEFRAG_RANK = now()\n")
    plimsoll.write("a", "START = RequestCpus < 4\n")
    plimsoll.write("b", "START = RequestCpus > 8\n")
    assert kinds(plimsoll, "common", "--host", "a", "--host", "b") == ["unknown-function"]
    assert kinds(plimsoll, "a", "b") == ["overwritten-setting"] and kinds(plimsoll, "--each", "a", "b") == []


def test_a_config_is_whole_when_it_is_read_from_its_main_file(plimsoll):
    plimsoll.write("config.d/10-rule", "SYSTEM_PERIODIC_HOLD = MemoryUsage > $(LIMIT)\n")
    plimsoll.write("main", "LOCAL_CONFIG_DIR = config.d\n")
    assert kinds(plimsoll, "config.d") == [] and kinds(plimsoll, "main") == ["undefined-macro"]


def test_a_repository_declares_names_and_silences_kinds(plimsoll):
    site = plimsoll.write("roles/pool/site.conf",
                          "if version < 24.0\n  START = $(SITE_START) && ImageSize > Memory\nendif\n")
    assert kinds(plimsoll, "--whole", site) == []
    plimsoll.write(".plimsoll-check", "htcondor_version = 23.0\n")
    assert kinds(plimsoll, "--whole", site) == ["undefined-macro"]
    plimsoll.write(".plimsoll-check", "htcondor_version = 23.0\ndeclare = SITE_*\n")
    assert kinds(plimsoll, "--whole", site) == ["unit-mismatch"]
    assert kinds(plimsoll, "--whole", "--ignore", "unit-mismatch", site) == []
    for line, complaint in [("ignore = unit-mismach", "did you mean unit-mismatch"), ("skip = x", "check:1"),
                            ("htcondor_version = new", "not a release")]:
        plimsoll.write(".plimsoll-check", line + "\n")
        assert complaint in plimsoll("check", site, status=2).stderr


def test_the_sites_own_commands_count(plimsoll):
    job = plimsoll.write("job.sub", "executable = /bin/true\nlong_job = true\nqueue\n")
    assert kinds(plimsoll, "--whole", job) == ["misspelt-knob"]
    site = plimsoll.write("site.conf", "EXTENDED_SUBMIT_COMMANDS @=end\n  long_job = true\n  lab = \"text\"\n@end\n")
    assert findings(plimsoll, "--whole", site, job) == []


def test_every_command_and_knob_of_htcondor_is_known(plimsoll):
    def names(table):
        return re.findall(r'KNOWN\("(\w+)", \w+, \d+, 0, (?!SET_BY)',
                          (ROOT / "src/config/vocabulary" / table).read_text())

    commands = [name for name in names("commands.def") if name.lower() not in ("queue", "request_cpu", "request_gpu")]
    assert len(commands) > 450 and len(names("knobs.def")) > 2000
    plimsoll.write("all.sub", "".join(f"{name} =\n" for name in commands) + "queue\n")
    plimsoll.write("all.conf", "".join(f"{name} =\n" for name in names("knobs.def")))
    assert [each["message"] for each in findings(plimsoll, "--whole", "all.conf", "all.sub")
            if each["kind"] == "misspelt-knob"] == []


@pytest.mark.parametrize("name, text", [
    ("site.conf.j2", "{% if big %}\nMEMORY = {{ size }}\n{% endif %}\nSTART = (\n"),
    ("site.erb", "NUM_CPUS = <%= @cores %>\n"), ("job.sub", "executable = a\nrequest_cpus = {cores}GB\nqueue\n"),
    ("site.conf.in", "NUM_CPUS = @CORES@\n"), ("site.conf", "NUM_CPUS = ${CORES}\n")])
def test_a_template_gets_one_note(plimsoll, name, text):
    assert [(each["severity"], each["kind"]) for each in findings(plimsoll, plimsoll.write(name, text))] == [
        ("note", "template")]


def test_what_only_looks_like_a_template_is_checked(plimsoll):
    text = "# {{ managed }}\nSTART = member({1}, {{1}, {2}}) && now() > 1\n"
    assert (2, "unknown-function") in alarms(plimsoll, plimsoll.write("site.conf", text))


@pytest.mark.parametrize("later, defeats", [
    ("", False), ("PREEMPT = ($(PREEMPT)) || TotalJobRunTime > 9000", False), ("USER_JOB_WRAPPER = /opt/wrap", False),
    ("PREEMPT = TotalJobRunTime > 9000", True), ("PREEMPT_VANILLA = false", True),
    ("SLOT_TYPE_2_WANT_HOLD = false", True), ("MAXJOBRETIREMENTTIME = 9000", True), ("STARTD_ATTRS = Mine", True),
    ("PREEMPT = ($(PREEMPT)) && Owner =!= \"ops\"", True), ("WANT_SUSPEND = true", True),
    ("STARTER.USER_JOB_WRAPPER = /opt/wrap", True), ("STARTD_CRON_JOBLIST = MINE", True)])
def test_what_defeats_the_wrapper_is_noticed(plimsoll, later, defeats):
    plimsoll.write("config.d/90-plimsoll", plimsoll("wrapper-config").stdout)
    plimsoll.write("config.d/99-site", later + "\n")
    found = kinds(plimsoll, "config.d")
    assert "defeated-wrapper" in found if defeats else found == []


def test_sarif(plimsoll):
    plimsoll.write("a b.conf", b"START = Owner == \"\xff\" && \\\n  now() > 1\n")
    log = json.loads(plimsoll("check", "--sarif", "a b.conf", status=1).stdout)
    [run] = log["runs"]
    [result] = run["results"]
    assert log["version"] == "2.1.0" and run["tool"]["driver"]["rules"] == [{"id": "unknown-function"}]
    assert (result["ruleId"], result["level"]) == ("unknown-function", "error")
    assert result["locations"] == [{"physicalLocation": {
        "artifactLocation": {"uri": "a%20b.conf"}, "region": {"startLine": 2, "startColumn": 3}}}]


def test_the_pre_commit_hook_fails_on_a_warning(plimsoll):
    entry = re.search(r"entry: plimsoll (.+)", (ROOT / ".pre-commit-hooks.yaml").read_text())[1].split()
    plimsoll(*entry, plimsoll.write("a.conf", "START = true\n"))
    plimsoll(*entry, plimsoll.write("b.conf", "ALLOW_WRTE = *\n"), status=1)


@pytest.mark.parametrize("source, column, found", [
    ("rows.csv", "memory", []),
    ("rows.csv", "memroy", ["undefined-macro"]),
    ("made-later.csv", "memory", []),
    ("cat rows.csv |", "memory", []),
])
def test_the_columns_of_a_table_are_variables(plimsoll, source, column, found):
    plimsoll.write("rows.csv", "name,memory\na,1GB\n")
    plimsoll.write("a.sub", f"executable = /bin/true\nrequest_memory = $({column})\nqueue from table {source}\n")
    assert kinds(plimsoll, "--whole", "a.sub") == found
