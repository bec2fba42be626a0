"""Loading a config and `plimsoll config-val`, beyond what the conformance suite records."""
import json
import os
import re

import pytest
from harness import ROOT, SHARED, condor_tool


def value(plimsoll, text, *args):
    plimsoll.config.write_text(text)
    return plimsoll("config-val", *(args or ["A"])).stdout.removesuffix("\n")


def refusal(plimsoll, text):
    plimsoll.config.write_text(text)
    return plimsoll("config-val", "A", status=1).stderr.replace(str(plimsoll.config), "config")


# Each gives the same with HTCondor's own tool.
AGREED = [
    ("A = $(X:a/b) $(X:a,b) $(X:f(1+2)) $(X:-1) $$(X) $$([1+$(X:2)])", "a/b a,b f(1+2) $(X:-1) $$(X) $$([1+2])"),
    ("B =\nA =\nA = $(A:own) $(B:other)", "own other"),
    ("A = /x/y.z\nA = $Fn(A)", "y"),
    ("N = X\nA_$(N) = 4\nA = $(A_X)", "4"),
    ("A : old style", "old style"),
    ("C = 7\nA = $INT(C,%04d) $INT(C,x%xy) $INT(-2.7) $REAL(C) $REAL(C,%g) $REAL(1e20)", "0007 x7y -2 7 7.0 1E+20"),
    ("A = $EVAL(1.5) $EVAL(1>0) $STRING(NOPE) $ENV(NOPE:else)", "1.500000000000000E+00 true NOPE else"),
    ("L = a, b c, d\nI = 1\nA = $CHOICE(I,L) $CHOICE(1+1,x,y,z) $RANDOM_INTEGER(3,4,5)", "b c z 3"),
    ("P = /a/b/c/d.tar.gz\nA = $Fdd(P) $Fdnx(P) $Fpb(P) $Fxb(P) $Fqa(P) $BASENAME(P,.tar.gz)",
     "b/c/ c/d.tar.gz /a/b/c gz '/a/b/c/d.tar.gz' d"),
    ("A = 0\nif version > 25.7\nA = 1\nelif version == 25.7\nA = 2\nendif", "2"),
    ("A = 0\nB = 5\nif defined $(B)\nA = 1\nendif", "1"),
    ("include command into cache : echo A=3\ninclude command into cache : echo A=4", "3"),
    ("use policy : ALWAYS_RUN_JOBS Limit_Job_Runtimes((1+2)*60)\nA = $(MAX_JOB_RUNTIME)", "(1+2)*60"),
    ("A = a\nTOOL.A = $(A) t\nA = b", "a t"),
]


def test_language(plimsoll):
    for text, expected in AGREED:
        assert value(plimsoll, text + "\n") == expected, text


@pytest.mark.full
def test_language_agrees_with_htcondor(plimsoll):
    for text, expected in AGREED:
        plimsoll.config.write_text(text + "\n")
        done = condor_tool("env", f"CONDOR_CONFIG={plimsoll.config}", "condor_config_val", "A", cwd=plimsoll.work)
        assert done.stdout == expected + "\n", text


@pytest.mark.parametrize("text, message", [
    ("A = 1\n  B\n", "config:2:3: 'B' is not of the form NAME = VALUE"),
    ("A\u00a0= 1\n", "config:1:2: there is a non-breaking space here"),
    ("# old Mac\rA = 1\r", "bare carriage return"),
    ("A = 1\nif true\n", "config:2:1: this `if` has no `endif`"),
    ("A = $(B)\nB = x $(A)\n", "refers to itself"),
    ("A = $INT(B)\nB = $INT(A)\n", "refers to itself"),
    ("N = 4 GB\nA = x \\\n  $INT(N)\n", "config:3:3: $INT(N): '4 GB' does not evaluate to a number"),
    ("A = $INT(1,%s)\n", "must have one conversion"),
    ("A = $CHOICE(2, a, b)\n", "there is no item 2"),
    ("A = 1\nuse POLICY : PREEMPT_IF\n", "config:2:14: PREEMPT_IF takes the name"),
    ("include command : false\n", "config:1:19: "),
    ("M0 = x\n" + "".join(f"M{n + 1} = $(M{n})$(M{n})\n" for n in range(60)) + "A = $(M60)\n", "expands to over"),
])
def test_mistakes_are_placed(plimsoll, text, message):
    assert message in refusal(plimsoll, text)


def test_a_long_run_of_appends(plimsoll):
    assert value(plimsoll, "A = x\n" + "A = $(A)x\n" * 50000) == "x" * 50001


def test_verbose_tells_where_a_value_came_from(plimsoll):
    shown = value(plimsoll, "OVER = x\nPREEMPT = y\nuse POLICY : PREEMPT_IF(OVER)\n", "-v", "PREEMPT", "KILL")
    assert shown.replace(str(plimsoll.config), "config").splitlines() == [
        "PREEMPT = x || y", " # at: config, line 3, use POLICY:PREEMPT_IF+3", " # raw: PREEMPT = $(OVER) || y",
        " # earlier: config, line 2", "",
        "KILL = False", " # at: <Default>", " # raw: KILL = False"]


def test_dump_and_templates(plimsoll):
    shown = value(plimsoll, "Site_A = 1\nSite_B = $(Site_A)\n", "-dump", "-expanded", "^site|^hour$").splitlines()
    assert [line for line in shown if line and line[0] != "#"] == ["HOUR = 3600", "Site_A = 1", "Site_B = 1"]
    assert "MemoryUsage > Memory" in value(plimsoll, "", "use", "POLICY:HOLD_IF_MEMORY_EXCEEDED")
    every = [f"use {category} : {name}(M, 1, 2, 3)\n" for category in ("POLICY", "ROLE", "FEATURE", "SECURITY")
             for name in value(plimsoll, "", "use", category).split()[3:]]
    assert len(every) > 60 and value(plimsoll, "".join(every) + "A = loaded\n") == "loaded"


def test_the_default_file_is_under_xdg_config_home(plimsoll):
    del plimsoll.env["CONDOR_CONFIG"]
    plimsoll("config-val", "A", status=1)
    plimsoll.write("xdg/plimsoll/config", "A = found\n")
    plimsoll.env["XDG_CONFIG_HOME"] = str(plimsoll.work / "xdg")
    assert plimsoll("config-val", "A").stdout == "found\n"


def test_detected_resources_respect_affinity_and_slurm(plimsoll):
    plimsoll.env.update(SLURM_MEM_PER_CPU="100", SLURM_CPUS_ON_NODE="3")
    one_cpu = {min(os.sched_getaffinity(0))}
    done = plimsoll("config-val", "NUM_CPUS", "MEMORY", preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))
    assert done.stdout == "1\n300\n"


def test_the_manual_lists_the_knob_table():
    text = r'(NULL|"(?:[^"\\]|\\.)*")'
    table = re.findall(rf"\{{{text}, {text}, KNOB_\w+, {text}\}}", (ROOT / "src" / "config" / "knobs.c").read_text())
    rows = re.findall(r"(?m)^\| `(.+?)` \| \w+ \| `?(.*?)`? \|(?: (.*) \|)?$", (ROOT / "docs" / "knobs.md").read_text())
    assert table and [(name, default.replace("\\|", "|"), meaning) for name, default, meaning in rows] == [
        tuple("" if cell == "NULL" else json.loads(cell) for cell in row) for row in table]


@pytest.mark.skipif(not (SHARED / "corpus").exists(), reason="the corpus is not here")
def test_real_configs_load(plimsoll):
    for path in (SHARED / "corpus" / "config").iterdir():
        text = re.sub(r"(?m)^LOCAL_CONFIG_FILE.*", "", path.read_text())
        assert "Contributing" in value(plimsoll, text, "-dump", "-expanded"), path


def test_only_settings_that_bear_on_the_pool_make_its_config_another(plimsoll):
    job = plimsoll.write("job.sub", "executable = /bin/true\nhold = true\nqueue\n")
    plimsoll("submit", job)
    for name, differs in [("TOOL_DEBUG", False), ("DAGMAN_MAX_JOBS_IDLE", False), ("NUM_CPUS", True)]:
        done = plimsoll("submit", job, env={**plimsoll.env, f"_CONDOR_{name}": "1"})
        assert ("plimsoll off" in done.stderr) == differs
