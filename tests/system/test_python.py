"""The overlay on HTCondor's Python bindings."""
import subprocess
import sys

import pytest

from bindings import POOL_CONFIG, on_htcondor, on_plimsoll
from harness import PLIMSOLL, TESTS, CondorPool

SCRIPT = TESTS / "clients" / "use_bindings.py"
ANSWERS = SCRIPT.with_suffix(".out")


@pytest.mark.full
def test_one_script_gets_htcondors_answers(plimsoll):
    plimsoll.config.write_text(f"{POOL_CONFIG}JOB_EPOCH_HISTORY = {plimsoll.base}/epochs\n")
    assert on_plimsoll(plimsoll, SCRIPT) == ANSWERS.read_text()


@pytest.mark.full
@pytest.mark.unsanitized
def test_the_answers_are_htcondors(plimsoll):
    with CondorPool(plimsoll.write("peer.conf", f"{POOL_CONFIG}JOB_EPOCH_HISTORY = $(SPOOL)/epochs\n")) as pool:
        assert on_htcondor(pool, SCRIPT) == ANSWERS.read_text()


@pytest.mark.full
def test_text_stays_text_and_the_default_config_is_kept(plimsoll):
    del plimsoll.env["CONDOR_CONFIG"]
    plimsoll.env["XDG_CONFIG_HOME"] = str(plimsoll.work)
    plimsoll.write("plimsoll/config", "SUBMIT_ATTRS = Site\nSite = 7\n")
    script = r"""if True:
        import htcondor2
        job = htcondor2.Submit(executable="/bin/true", hold="true", description="$(x)")
        job.update({"MY.Aa": '"; Zed = 1; "', "MY.Ab": "[Zed = 2]", "MY.Zed": "3"})
        job["batch_name"] = "ends in \\"
        job["unused"] = "1\nqueue 5"
        htcondor2.Schedd().submit(job, itemdata=[{"x": x} for x in (") a", "", "# b\\")])
        for ad in htcondor2.Schedd().query():
            described = None if ad["ProcId"] == 1 else ad["JobDescription"]
            print(ad["Zed"], ad["Site"], ad["JobBatchName"], described)"""
    assert on_plimsoll(plimsoll, "-c", script).splitlines() == [
        f"3 7 ends in \\ {x}" for x in (") a", None, "# b\\")]


@pytest.mark.full
def test_an_ad_read_in_part_answers_as_one_parsed_whole(plimsoll):
    expressions = ["zed + 1", "MY.ZED * Absent", "Loop", '"; Zed = 1; "', '" ] "', "E0 + E0", "{Zed, 2}", "-1", "1.5",
                   'eval(strcat("Z", "ed"))', "unparse(E0)", "isUndefined(TARGET.Zed)", "true", "size({Zed, E0})",
                   "self.Zed", 'strcat(E3, "x", Zed)', "toplevel.E0", "undefined", "error", "unresolved(E1)"]
    lines = "".join(f"+E{i} = {expression}\n" for i, expression in enumerate(expressions))
    # The last three ads are not of the kind that is read in part.
    extras = ["1", "2", "[Zed = 9]", r'"a\"; Zed = 8; "', '"İİİ"']
    plimsoll.write("extras", "\n".join(extras))
    plimsoll("submit", plimsoll.write("a.sub", f"executable = /bin/true\nhold = true\n{lines}+Loop = Loop\n"
                                      "+Zed = $(Process) + 3\n+Aa = $(extra)\nqueue extra from extras\n"))
    script = """if True:
        import copy, classad2, htcondor2
        def outcome(use, ad, name):
            try:
                return repr(use(ad, name))
            except Exception as error:
                return type(error)
        for ad in htcondor2.Schedd().query():
            text = vars(ad).get("_text")
            whole = classad2.ClassAd(text or repr(ad))
            for name in [*whole, "zED", "Absent", "1; x", "", 5]:
                for use in lambda a, n: a[n], lambda a, n: a.eval(n), lambda a, n: n in a:
                    assert outcome(use, type(ad)(text) if text else ad, name) == outcome(use, whole, name), name
            print(ad.eval("E0"), "_text" in vars(ad))"""
    assert on_plimsoll(plimsoll, "-c", script).split() == "4 True 5 True 6 False 7 False 8 False".split()


def test_without_the_real_package_it_says_what_to_install():
    done = subprocess.run([sys.executable, "-SB", "-c", "import htcondor2"], text=True, capture_output=True,
                          env={"PYTHONPATH": str(PLIMSOLL.with_name("python"))})
    assert "ModuleNotFoundError" in done.stderr and "pip install htcondor" in done.stderr
