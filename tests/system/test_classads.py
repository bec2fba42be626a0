"""`eval`, and ClassAds beside HTCondor's own tools on inputs that the conformance suite lacks."""
import itertools
import json

import pytest

from harness import TESTS, condor_tool

JOB = """[ RequestMemory = 2048; Owner = "ada"; Both = "job"; Fits = TARGET.Memory >= RequestMemory;
           Echo = TARGET.Echo; Wanted = Gb > 20; Inner = [ near = MY.Owner; far = TARGET.Memory; bare = Memory ] ]"""
SLOT = """[ Memory = 4096; Both = "slot"; Mine = Both; Yours = TARGET.Both; Spare = Memory - RequestMemory;
            Echo = MY.Both; Gpus = { [ Gb = 16 ], [ Gb = 40 ] } ]"""
ACROSS_TWO_ADS = {
    "Fits": "true", "Memory": "4096", "MY.Memory": "undefined", "TARGET.Memory": "4096", "other.Memory": "4096",
    "TARGET.Owner": "undefined", "Both": '"job"', "TARGET.Both": '"slot"', "Mine": '"slot"', "TARGET.Yours": '"job"',
    "Spare": "2048", "Echo": '"slot"', "Inner.near": '"ada"', "Inner.far": "4096", "Inner.bare": "undefined",
    'eval("Memory")': "4096", "sum({Memory, 1})": "4097", 'TARGET["Both"]': '"slot"', "size(TARGET)": "7",
    "TARGET.TARGET.Both": '"job"', "countMatches(MY.Wanted, Gpus)": "1", "unresolved(Fits)": '""',
}
TWO_FILES = ["-quiet", "-file", "job.ad", "-target-file", "slot.ad"]

ODD_AD = r"""ClusterId = 1
ProcId = 0
Choice = a ? -b : !c ?: d
Nested = [ a = 1; list = { 1, 2.0, "x\y", {} }; 'odd name' = [] ]
Call = strcat(a, MY.c, target.d, .e, f.g[1]) is UNDEFINED
Reals = 1.10 + 1e20 + 0.0 + 1e-7
Text = "é <&> \"quoted\" C:\dir\"
Broken = error
Unset = undefined
Ratio = 0.1234567890123456789

ClusterId = 2
ProcId = 0
"""
FORMS = ["-long", "-long:new", "-long:jsonl", "-json", "-xml"]


@pytest.fixture
def two_ads(plimsoll):
    plimsoll.write("job.ad", JOB)
    plimsoll.write("slot.ad", SLOT)
    return plimsoll


def test_names_are_found_across_two_ads(two_ads):
    values = two_ads("eval", *TWO_FILES, *ACROSS_TWO_ADS).stdout.splitlines()
    assert dict(zip(ACROSS_TWO_ADS, values)) == ACROSS_TWO_ADS


def test_the_context_is_printed_when_it_has_changed(plimsoll):
    done = plimsoll("eval", "x = y", "x", "-1", "y = 7; z = 1.5", "x", "[y = 7]", "y", "-quiet", "x = 1", "x")
    assert done.stdout.splitlines() == [
        "[ x = y ]", "undefined", "-1", "[ x = y; y = 7; z = 1.500000000000000E+00 ]", "7", "7", "1"]


def test_debug_says_where_each_name_was_found(two_ads):
    assert two_ads("eval", *TWO_FILES, "-debug", "Fits && Nope").stderr.splitlines() == [
        "  TARGET.Memory is 4096 (in TARGET)", "  RequestMemory is 2048 (in MY)", "Fits is true (in MY)",
        "Nope is undefined (in no ad)"]


@pytest.mark.parametrize("operands, cause", [
    (["a = a + 1", "isError(a)"], "refers to itself"),
    (["Limit = 2GB"], "unit suffix"),
    (["Owner == “ada”"], "typographic quote"),
    (["-file", "missing.ad"], "cannot read missing.ad"),
])
def test_a_mistake_is_named(plimsoll, operands, cause):
    assert cause in plimsoll("eval", *operands, status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_back_as_it_was_written(plimsoll, form):
    plimsoll.write("odd.ads", ODD_AD)
    written = plimsoll("q", "-jobads", "odd.ads", form).stdout
    assert plimsoll("q", "-jobads", "-", "-long", input=written).stdout == \
        plimsoll("q", "-jobads", "odd.ads", "-long").stdout


@pytest.mark.parametrize("text, cause", [
    ('ProcId = 0\nOwner = “ada”\n', "typographic quote"),
    ('ProcId = 0\nOwner\u00a0= "ada"\n', "non-breaking space"),
    ('[{"ProcId": 0,\n"Owner": “ada”}]', "typographic quote"),
])
def test_pasted_typography_in_an_ad_is_named(plimsoll, text, cause):
    plimsoll.write("pasted.ad", text)
    message = plimsoll("q", "-jobads", "pasted.ad", "-af", "Owner", status=1).stderr
    assert "pasted.ad:2" in message and cause in message


def test_typography_within_a_string_is_text(plimsoll):
    plimsoll.write("job.ad", 'ClusterId = 1\nProcId = 0\n# “note”\nCmd = "say “hi”"\n')
    assert plimsoll("q", "-jobads", "job.ad", "-af", "Cmd").stdout == "say “hi”\n"


def test_a_line_break_in_a_string_cannot_forge_an_attribute(plimsoll):
    ads = json.dumps([{"ClusterId": 1, "ProcId": 0, "Cmd": 'x\nOwner = "root'}])
    assert "\nOwner" not in plimsoll("q", "-jobads", "-", "-long", input=ads).stdout


@pytest.mark.full
def test_htcondor_agrees_across_two_ads(two_ads):
    """classad_eval is a thin script over the classad2 module."""
    real = condor_tool("classad_eval", *TWO_FILES, *ACROSS_TWO_ADS, cwd=two_ads.work)
    assert dict(zip(ACROSS_TWO_ADS, real.stdout.splitlines())) == ACROSS_TWO_ADS


@pytest.mark.full
@pytest.mark.parametrize("form", FORMS)
def test_htcondor_writes_the_same_bytes(plimsoll, form):
    path = plimsoll.write("odd.ads", ODD_AD)
    assert plimsoll("q", "-jobads", path, form).stdout == condor_tool("condor_q", "-jobads", path, form).stdout


@pytest.mark.full
def test_htcondor_agrees_on_every_pairing_of_types(plimsoll):
    values = ["undefined", "error", "true", "3", "2.5", '"a,b"', '"7"', '""', '{1,"a"}', "{}", "[a=1]", "relTime(90)"]
    unary = "int real string bool floor round size sum avg min max toUpper split interval stringListSum argsToList"
    binary = "pow quantize member identicalMember join strcat substr strcmp versionLT regexp stringListMember split"
    forms = [f"{name}({{0}})" for name in unary.split()] + [f"{name}({{0}},{{1}})" for name in binary.split()]
    forms += [f"({{0}}) {operator} ({{1}})" for operator in "+ - * / % < == =?= && || & >> ?:".split()]
    expressions = sorted({form.format(*pair) for form in forms for pair in itertools.product(values, repeat=2)})
    query = ["-jobads", TESTS / "conformance" / "data" / "job.ads", "-af:Vn", *expressions]
    ours, real = plimsoll("q", *query).stdout, condor_tool("condor_q", *query).stdout
    assert len(ours.split("\n")) >= len(expressions)
    assert list(zip(expressions, ours.split("\n"))) == list(zip(expressions, real.split("\n")))
