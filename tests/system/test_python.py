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
    plimsoll.config.write_text(POOL_CONFIG)
    assert on_plimsoll(plimsoll, SCRIPT) == ANSWERS.read_text()


@pytest.mark.full
@pytest.mark.unsanitized
def test_the_answers_are_htcondors(plimsoll):
    with CondorPool(plimsoll.write("peer.conf", POOL_CONFIG)) as pool:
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


def test_without_the_real_package_it_says_what_to_install():
    done = subprocess.run([sys.executable, "-SB", "-c", "import htcondor2"], text=True, capture_output=True,
                          env={"PYTHONPATH": str(PLIMSOLL.with_name("python"))})
    assert "ModuleNotFoundError" in done.stderr and "pip install htcondor" in done.stderr
