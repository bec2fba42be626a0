"""output_directory, and skip_if_dataflow, which looks for a job's outputs where they would be delivered."""
import os

import pytest

from runs import finished, submit

MAKES_FILES = "#!/bin/sh\nmkdir -p deep; echo $1 | tee made deep/made moved; echo warning >&2\n"
DATAFLOW = ("skip_if_dataflow = true", "transfer_input_files = in, folder", "input = stdin", "output = out")
OLD, NEW, LATER = 1e9, 4e9, 5e9  # the job's script is written between the first two


def files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("transfer", ["YES", "IF_NEEDED"])
def test_outputs_and_relative_streams_go_to_the_output_directory(plimsoll, transfer):
    submit(plimsoll, MAKES_FILES, "output_directory = results/$(Process)", f"should_transfer_files = {transfer}",
           "output = logs/out", f"error = {plimsoll.work}/err.$(Process)",
           'transfer_output_remaps = "moved = elsewhere/moved"', count=2)
    assert finished(plimsoll, "ExitCode", count=2) == ["0", "0"]
    made = ["made", "logs/out", "elsewhere/moved"] + ["deep/made"] * (transfer == "IF_NEEDED")
    assert files(plimsoll.work / "results") == {f"{job}/{name}": f"{job}\n" for job in "01" for name in made}
    assert plimsoll.read("err.1") == "warning\n"
    assert plimsoll("tail", "1.1").stdout == "1\n"
    assert not (plimsoll.work / "made").exists()


def test_a_spooled_jobs_output_directory_is_filled_by_the_fetch(plimsoll):
    plimsoll.write("job.sh", MAKES_FILES)
    plimsoll.write("job.sub", "executable = job.sh\narguments = x\noutput = out\noutput_directory = results\n"
                              "log = log\nqueue")
    plimsoll("submit", "-spool", "job.sub")
    plimsoll("wait", "log")
    assert not (plimsoll.work / "results").exists()
    plimsoll("transfer-data", "1")
    assert files(plimsoll.work / "results") == dict.fromkeys(["made", "moved", "out"], "x\n")


@pytest.mark.parametrize("lines, cause", [
    ("output_directory = a\noutput_destination = file:///b", "cannot be used with output_destination"),
    ("output_directory = file:///a", "must be a folder")])
def test_an_output_directory_is_one_folder(plimsoll, lines, cause):
    assert cause in plimsoll("submit", "-", input=f"executable = /bin/true\n{lines}\nqueue", status=1).stderr


def lay_out(plimsoll, times):
    for name, time in {"in": OLD, "folder/in": OLD, "stdin": OLD, "out": OLD, **times}.items():
        os.utime(plimsoll.write(name, "earlier\n"), (time, time))


@pytest.mark.parametrize("lines, times, is_skipped", [
    (["transfer_output_files = made, moved"], {"made": NEW, "moved": LATER}, True),
    (["transfer_output_files = made, moved"], {"made": NEW}, False),
    (["transfer_output_files = made, moved"], {"made": OLD + 1, "moved": NEW}, False),
    (["transfer_output_files = made"], {"made": NEW, "in": NEW}, False),
    (["transfer_output_files = made"], {"made": NEW, "stdin": LATER}, False),
    (["transfer_output_files = made"], {"made": NEW, "folder/in": LATER}, False),
    (["transfer_output_files = deep"], {"deep/made": NEW}, True),
    (["transfer_output_files = deep"], {"deep/made": NEW, "deep/stale": OLD}, False),
    (["transfer_output_files = deep/made"], {"made": NEW}, True),
    (["transfer_output_files = deep/made"], {"deep/made": NEW}, False),
    (["transfer_output_files = made", 'transfer_output_remaps = "made = there"'], {"there": NEW}, True),
    (["transfer_output_files = made", 'transfer_output_remaps = "made = there"'], {"made": NEW}, False),
    (["transfer_output_files = made", "output_directory = results", "stream_output = true"],
     {"results/made": NEW}, True),
    ([], {"made": NEW}, False)])
def test_a_job_is_skipped_only_if_all_its_outputs_are_newer_than_all_its_inputs(plimsoll, lines, times, is_skipped):
    lay_out(plimsoll, times)
    submit(plimsoll, MAKES_FILES, *DATAFLOW, *lines)
    assert finished(plimsoll, "DataflowJobSkipped", "NumJobStarts", "ExitCode") == [
        "true 0 0" if is_skipped else "false 1 0"]
    assert plimsoll.read("out") == ("earlier\n" if is_skipped else "0\n")


def test_a_skip_is_told_and_is_logged_as_in_htcondor(plimsoll):
    lay_out(plimsoll, {"made": NEW})
    plimsoll.write("job.sh", MAKES_FILES)
    plimsoll.write("job.sub", "\n".join(["executable = job.sh", *DATAFLOW, "transfer_output_files = made",
                                         "log = log", "queue 2"]))
    summary = plimsoll("run", "job.sub").stdout
    assert "1.0  skipped " in summary and ": 2 succeeded; 2 skipped as up to date." in summary
    assert "Job 1.0 has completed without running, since its outputs were up to date" in plimsoll("why", "1.0").stdout
    assert [line[:3] for line in plimsoll.read("log").splitlines() if " (001.000.000) " in line] == [
        "000", "046", "005"]
    assert " Dataflow job was skipped.\n...\n" in plimsoll.read("log")


def test_what_a_failed_run_left_does_not_skip_its_retry(plimsoll):
    lay_out(plimsoll, {})
    submit(plimsoll, f"#!/bin/sh\ntouch -d @{NEW:.0f} made; exit 3\n", *DATAFLOW, "transfer_output_files = made",
           "max_retries = 1")
    assert finished(plimsoll, "NumJobStarts", "ExitCode") == ["2 3"]


@pytest.mark.full
def test_a_slurm_worker_skips_some_jobs_and_runs_the_rest(plimsoll, slurm):
    lay_out(plimsoll, {"results/0/made": NEW, "results/2/made": NEW})
    submit(plimsoll, MAKES_FILES, *DATAFLOW, "transfer_output_files = made", "output_directory = results/$(Process)",
           count=4)
    assert finished(plimsoll, "ProcId", "NumJobStarts", "ExitCode", count=4) == ["0 0 0", "1 1 0", "2 0 0", "3 1 0"]
    assert [plimsoll.read(f"results/{job}/made") for job in range(4)] == ["earlier\n", "1\n", "earlier\n", "3\n"]
