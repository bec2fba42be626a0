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


def test_what_failed_jobs_wrote_goes_to_their_output_directories(plimsoll):
    submit(plimsoll, "#!/bin/sh\necho $1 >made; exit 1\n", "output_directory = results/$(Process)",
           "when_to_transfer_output = ON_SUCCESS", count=2)
    assert finished(plimsoll, "ExitCode", count=2) == ["1", "1"]
    assert files(plimsoll.work / "results") == {"0/made": "0\n", "1/made": "1\n"}


@pytest.mark.parametrize("line", ["should_transfer_files = NO", "universe = scheduler"])
def test_an_output_directory_that_cannot_act_is_named(plimsoll, line):
    text = f'executable = /bin/true\noutput_directory = "a b"\n{line}\n'
    said = plimsoll("submit", "-", input=text + "queue").stderr
    assert "transfers no files" in said and "quotes" not in said
    assert "does not exist" in plimsoll("submit", "-", input=text + "output = logs/out\nqueue", status=1).stderr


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
    (["transfer_output_files = deep", 'transfer_output_remaps = "deep/made = there"'], {"deep/other": NEW}, False),
    (["transfer_output_files = deep", 'transfer_output_remaps = "deep/made = there"'],
     {"deep/other": NEW, "there": NEW}, True),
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


def write_dataflow_job(plimsoll, script, *lines):
    lay_out(plimsoll, {})
    plimsoll.write("job.sh", f"#!/bin/sh\necho partial >made; touch -d @{NEW:.0f} made\n{script}\n"
                             f"echo whole >made; touch -d @{NEW:.0f} made\n")
    plimsoll.write("job.sub", "\n".join(["executable = job.sh", *DATAFLOW, "transfer_output_files = made", *lines,
                                         "queue"]))


@pytest.mark.parametrize("ending", ["exit 3", "kill -KILL $$", "{hog} 300; exit"])
def test_what_a_failed_or_stopped_job_left_is_no_result_for_the_next(plimsoll, ending):
    script = f"[ -e {plimsoll.work}/mended ] || {{ {ending.format(hog=plimsoll.add_hog())}; }}"
    write_dataflow_job(plimsoll, script, "request_memory = 128")
    plimsoll("run", "job.sub", status=1)
    assert plimsoll.read("made") == "partial\n"
    plimsoll.write("mended", "")
    assert "skipped" not in plimsoll("run", "--failed").stdout
    assert plimsoll.read("made") == "whole\n"
    assert "1 skipped" in plimsoll("run", "job.sub").stdout


def test_a_dags_retry_is_not_skipped(plimsoll):
    write_dataflow_job(plimsoll, f"echo >>{plimsoll.work}/starts; exit 3")
    plimsoll.write("a.dag", "JOB A job.sub\nRETRY A 2\n")
    plimsoll("run", "a.dag", status=1)
    assert plimsoll.read("starts") == "\n" * 3


@pytest.mark.parametrize("time, is_skipped", [(OLD, True), (LATER, False)])
def test_an_image_is_an_input(plimsoll, time, is_skipped):
    write_dataflow_job(plimsoll, "", "container_image = image.sif")
    lay_out(plimsoll, {"made": NEW, "image.sif": time})
    assert ("1 skipped" in plimsoll("run", "job.sub", status=0 if is_skipped else 1).stdout) == is_skipped


def test_an_empty_folder_is_no_result_and_a_spooled_job_runs(plimsoll):
    write_dataflow_job(plimsoll, "mkdir deep", "transfer_output_files = made, deep")
    lay_out(plimsoll, {"made": NEW})
    (plimsoll.work / "deep").mkdir()
    assert "skipped" not in plimsoll("run", "job.sub").stdout
    write_dataflow_job(plimsoll, "", f"output_destination = file://{plimsoll.work}", "log = log")
    plimsoll("submit", "-spool", "job.sub")
    plimsoll("wait", "log")
    assert plimsoll("q", "2", "-af", "DataflowJobSkipped").stdout == "false\n"


def test_success_exit_code_decides_what_succeeded(plimsoll):
    write_dataflow_job(plimsoll, "exit $1", "success_exit_code = 7", "max_retries = 0", "arguments = $(code)")
    assert "1 failed" in plimsoll("run", "job.sub", "-append", "code = 0", status=1).stdout
    assert "1 succeeded." in plimsoll("run", "job.sub", "-append", "code = 7").stdout
    assert "1 succeeded; 1 skipped" in plimsoll("run", "job.sub", "-append", "code = 7").stdout
    plimsoll("run", "--after", "2", "--", "true")


@pytest.mark.full
def test_a_slurm_worker_skips_some_jobs_and_runs_the_rest(plimsoll, slurm):
    lay_out(plimsoll, {"results/0/made": NEW, "results/2/made": NEW})
    submit(plimsoll, MAKES_FILES, *DATAFLOW, "transfer_output_files = made", "output_directory = results/$(Process)",
           count=4)
    assert finished(plimsoll, "ProcId", "NumJobStarts", "ExitCode", count=4) == ["0 0 0", "1 1 0", "2 0 0", "3 1 0"]
    assert [plimsoll.read(f"results/{job}/made") for job in range(4)] == ["earlier\n", "1\n", "earlier\n", "3\n"]
