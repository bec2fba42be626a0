"""submit -spool and transfer-data: inputs are copied at submit, and outputs wait to be fetched."""
import os
import shutil
import subprocess

import pytest

from bindings import on_plimsoll
from harness import PLIMSOLL, eventually
from images import apptainer, make_folder, make_sif
from runs import finished, held, queued
from web import Web


def spool(plimsoll, *lines, count=1, status=0):
    """The jobs are held, so that a test can change their files first."""
    plimsoll.write("job.sub", "\n".join(["hold = true", "request_memory = 128", *lines, f"queue {count}\n"]))
    return plimsoll("submit", "-spool", "job.sub", status=status)


def complete(plimsoll, count=1):
    plimsoll("release", "-all")
    eventually(lambda: queued(plimsoll, "JobStatus") == ["4"] * count, "the jobs to complete")


def spooled(plimsoll, pattern="*"):
    return list(plimsoll.home.glob(f"spooled/{pattern}"))


def check_a_loop_over_one_file(plimsoll):
    for word in "one", "two":
        plimsoll.write("job.sh", f"#!/bin/sh\necho script {word}; cat - in data/deep; cat in > made; echo {word} >&2\n")
        for name in "in", "typed", "data/deep":
            plimsoll.write(name, f"{name} {word}\n")
        spool(plimsoll, "executable = job.sh", "input = typed", "transfer_input_files = in, data", "output = out",
              "error = err", "log = log")
    shutil.rmtree(plimsoll.work / "data")
    for name in "job.sh", "in", "typed":
        (plimsoll.work / name).unlink()
    complete(plimsoll, 2)
    plimsoll("wait", "log")
    assert {path.name for path in plimsoll.work.iterdir()} == {"job.sub", "log"}

    for cluster, word in (2, "two"), (1, "one"), (2, "two"):
        assert plimsoll("transfer-data", cluster).stderr == ""
        assert plimsoll.read("out") == f"script {word}\ntyped {word}\nin {word}\ndata/deep {word}\n"
        assert (plimsoll.read("made"), plimsoll.read("err")) == (f"in {word}\n", f"{word}\n")
        (plimsoll.work / "made").write_text("scribbled on\n")
    assert {path.name for path in plimsoll.work.iterdir()} == {"job.sub", "log", "out", "err", "made"}
    plimsoll("rm", "-all")
    eventually(lambda: not spooled(plimsoll), "the copies to go")
    assert "no such job" in plimsoll("transfer-data", "1", status=1).stderr


def test_each_job_has_the_inputs_of_its_submit_and_its_own_outputs(plimsoll):
    check_a_loop_over_one_file(plimsoll)


@pytest.mark.full
def test_the_same_under_slurm(plimsoll, slurm):
    check_a_loop_over_one_file(plimsoll)
    assert "undefined" not in finished(plimsoll, "SlurmJobId", count=2)


def test_a_cluster_has_one_copy_of_what_its_jobs_share(plimsoll):
    for name in "shared", "own0", "own1", "own2":
        plimsoll.write(name, f"{name}\n")
    spool(plimsoll, "shell = cat shared own*", "transfer_input_files = shared, own$(Process)",
          "output = out$(Process)", "max_idle = 1", count=3)
    assert sorted(path.read_text() for path in spooled(plimsoll, "*/*")) == ["own0\n", "own1\n", "own2\n", "shared\n"]
    plimsoll("rm", "1.0")
    complete(plimsoll, 2)
    plimsoll("transfer-data", "-all")
    assert [plimsoll.read(f"out{n}") for n in (1, 2)] == ["shared\nown1\n", "shared\nown2\n"]


def test_outputs_are_placed_as_without_spooling_even_if_the_folder_has_gone(plimsoll):
    plimsoll.write("start/a/b", "b\n")
    plimsoll.write("start/other/b", "typed\n")
    with Web() as web:
        spool(plimsoll, "initialdir = start", "transfer_input_files = a/b", "input = other/b",
              "shell = mkdir d; cat b - | tee one two three d/four sent unnamed; echo oops >&2",
              "output = both", "error = both", "transfer_output_files = one, two, three, d, sent",
              f'transfer_output_remaps = "two = ../up; three = into/; d = far/e; sent = {web.url}/sent"')
        shutil.rmtree(plimsoll.work / "start")
        complete(plimsoll)
        assert web.files == {"/sent": b"b\ntyped\n"} and not (plimsoll.work / "start").exists()
    assert plimsoll("tail", "1.0").stdout == "b\ntyped\noops\n"
    plimsoll("transfer-data", "1.0")
    found = {str(path.relative_to(plimsoll.work)): path.read_text() for path in plimsoll.work.rglob("*")
             if path.is_file() and path.name != "job.sub"}
    assert found == {"start/both": "b\ntyped\noops\n",
                     **dict.fromkeys(["start/one", "up", "start/into/three", "start/far/e/four"], "b\ntyped\n")}


@pytest.mark.parametrize("lines, text", [
    (["shell = echo one; echo two >&2", "output = it", "error = .//it"], "one\ntwo\n"),
    (["shell = echo one; echo two >&2", "output = it", "error = /dev/stdout"], "one\ntwo\n"),
    (["shell = echo dear > it", "output = {}/it"], "dear\n"),
    (["shell = echo dear > made", "output = it", 'transfer_output_remaps = "made = it"'], "dear\n"),
], ids=range(4))
def test_two_ways_to_one_file_end_as_without_spooling(plimsoll, lines, text):
    spool(plimsoll, "should_transfer_files = YES", *(line.format(plimsoll.work) for line in lines))
    complete(plimsoll)
    plimsoll("transfer-data", "1")
    assert plimsoll.read("it") == text
    (plimsoll.work / "it").unlink()
    plimsoll("submit", "job.sub")
    plimsoll("release", "2")
    assert finished(plimsoll, "ExitCode") == ["0"] and plimsoll.read("it") == text


def test_read_only_outputs_can_be_fetched_twice(plimsoll):
    def fetch(status):
        """Root, too, is then bound by a file's mode."""
        bound = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        done = subprocess.run([*bound, PLIMSOLL, "transfer-data", "1"], env=plimsoll.env, capture_output=True)
        assert done.returncode == status, done.stderr

    spool(plimsoll, "shell = echo dear > made; chmod 444 made")
    complete(plimsoll)
    fetch(0)
    fetch(0)
    (plimsoll.work / "made").unlink()
    plimsoll.write("made", "mine\n").chmod(0o444)
    fetch(1)
    assert plimsoll.read("made") == "mine\n"


def test_what_is_said_of_a_failed_job_leads_to_its_errors(plimsoll):
    plimsoll.write("start/err", "")
    spool(plimsoll, "shell = echo oops >&2; exit 3", "initialdir = start", "error = err",
          'transfer_output_remaps = "err = moved"')
    complete(plimsoll)
    path, fetch = plimsoll.work / "start/moved", "plimsoll transfer-data 1.0"
    assert plimsoll("wait", "1", status=1).stdout.endswith(f"  | oops\n  To fetch its outputs: {fetch}\n")
    assert plimsoll("why", "1.0").stdout.endswith(f"{fetch}\n  Read what it said:\n    tail {path}\n")
    plimsoll("transfer-data", "1")
    assert plimsoll("wait", "1", status=1).stdout.endswith(f"  | oops\n  Its standard error is in {path}\n")
    assert fetch not in plimsoll("why", "1.0").stdout
    plimsoll("rm", "1")
    eventually(lambda: not spooled(plimsoll), "the copies to go")
    assert plimsoll("tail", "-no-stdout", "-stderr", "1.0").stdout == "oops\n"


@pytest.mark.parametrize("leave", [["rm", "1"], ["qedit", "1", "CompletionDate", "1000"]])
def test_outputs_outlast_a_job_that_leaves_unfetched(plimsoll, leave):
    spool(plimsoll, "shell = echo dear > made")
    complete(plimsoll)
    plimsoll(*leave)
    assert finished(plimsoll, "ExitCode") == ["0"]
    eventually(lambda: len(spooled(plimsoll)) == 1, "the inputs to go")
    assert str(spooled(plimsoll)[0]) in (plimsoll.home / "pool.log").read_text()
    plimsoll("transfer-data", "-all", status=1)
    plimsoll("transfer-data", "1")
    assert plimsoll.read("made") == "dear\n" and not spooled(plimsoll)


def test_outputs_that_cannot_be_delivered_do_not_count_as_fetched(plimsoll):
    spool(plimsoll, "shell = echo dear > made")
    complete(plimsoll)
    plimsoll.write("made/in the way", "")
    assert "its outputs are kept" in plimsoll("transfer-data", "1", status=1).stderr
    plimsoll("rm", "1")
    finished(plimsoll, "ExitCode")
    shutil.rmtree(plimsoll.work / "made")
    plimsoll("transfer-data", "1")
    assert plimsoll.read("made") == "dear\n"


def test_a_submit_that_fails_leaves_nothing(plimsoll):
    plimsoll.write("in0", "")
    failed = spool(plimsoll, "shell = true", "transfer_input_files = in$(Process)", "skip_filechecks = true", count=2,
                   status=1)
    assert "in1: No such file" in failed.stderr and not spooled(plimsoll) and not queued(plimsoll, "ProcId")


def test_a_submit_that_is_killed_leaves_nothing(plimsoll):
    plimsoll.write("in", "")
    os.mkfifo(plimsoll.work / "slow")
    plimsoll.write("job.sub", "shell = true\ntransfer_input_files = in, slow\nqueue\n")
    with plimsoll.start("submit", "-spool", "job.sub") as submit:
        eventually(lambda: spooled(plimsoll, "*/[0-9a-f]*"), "the first copy")
        submit.kill()
    eventually(lambda: not spooled(plimsoll), "the copy to go")
    assert not queued(plimsoll, "ProcId")


def test_copies_outlast_the_service_and_are_never_replaced_by_originals(plimsoll):
    plimsoll.write("in", "then\n")
    spool(plimsoll, "shell = cat in", "transfer_input_files = in", "output = out")
    plimsoll("off")
    plimsoll.write("in", "now\n")
    [folder] = spooled(plimsoll)
    folder.rename(plimsoll.work / "aside")
    plimsoll("release", "1")
    assert f"13 Transfer input files failure: cannot read the inputs that were spooled in {folder}" in held(
        plimsoll, "HoldReasonCode", "HoldReason")
    (plimsoll.work / "aside").rename(folder)
    complete(plimsoll)
    plimsoll("transfer-data", "1")
    assert plimsoll.read("out") == "then\n"


def test_the_scheduler_universe_is_not_spooled(plimsoll):
    assert "copies nothing" in spool(plimsoll, "universe = scheduler", "shell = echo here", "output = out").stderr
    complete(plimsoll)
    assert plimsoll.read("out") == "here\n" and not spooled(plimsoll)


@pytest.mark.full
def test_an_image_and_a_plugin_are_copied_too(plimsoll):
    plimsoll.config.write_text(f"SINGULARITY = {apptainer()}\n")
    image = make_sif(plimsoll.work / "image.sif", make_folder(plimsoll.base / "image", "first"))
    plugin = plimsoll.write("plugin", """#!/bin/sh
        echo fetched > $(dirname $_CONDOR_JOB_AD)/in; echo "[ TransferSuccess = true ]" > $4\n""")
    spool(plimsoll, "container_image = image.sif", "shell = cat /label in", "transfer_plugins = box = plugin",
          "transfer_input_files = box://in", "output = out")
    image.unlink()
    plugin.unlink()
    complete(plimsoll)
    plimsoll("transfer-data", "1")
    assert plimsoll.read("out").split() == ["first", "fetched"]


@pytest.mark.full
def test_python_spools_and_retrieves(plimsoll):
    script = plimsoll.write("client.py", r"""if True:
        import os, time, htcondor2
        schedd = htcondor2.Schedd()
        open("in", "w").write("then")
        job = htcondor2.Submit(shell="cat in", transfer_input_files="in", output="out", hold="true")
        schedd.spool(schedd.submit(job, spool=True))
        os.remove("in")
        schedd.act(htcondor2.JobAction.Release, 1)
        while schedd.query()[0]["JobStatus"] < 4:
            time.sleep(0.02)
        print(os.path.exists("out"))
        schedd.retrieve(1)
        print(open("out").read())
    """)
    assert on_plimsoll(plimsoll, script) == "False\nthen\n"
