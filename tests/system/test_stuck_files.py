"""A job that waits for ever on a file, in any phase of its run, can be removed, and its pool turned off."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import eventually
from processes import helpers
from runs import GATED, finished, held, queued, starts, submit

TRANSFER = "should_transfer_files = YES"


def await_wait(plimsoll, words):
    eventually(lambda: words in queued(plimsoll, "PlimsollWaitReason")[0], f"the job to be {words}")


def assert_can_be_stopped(plimsoll, how):
    if how == "rm":
        plimsoll("rm", "1")
        assert finished(plimsoll, "JobStatus") == ["3"]
    plimsoll("off", "-fast")


@pytest.mark.parametrize("how, lines, words", [
    ("rm", ("input = pipe",), "opening"),
    ("off", ("output = pipe",), "opening"),
    ("rm", (TRANSFER, "transfer_input_files = pipe"), "copying its inputs"),
    ("off", (TRANSFER, 'transfer_output_remaps = "result = pipe"'), "delivering"),
])
def test_a_job_that_waits_on_a_fifo_can_be_stopped(plimsoll, how, lines, words):
    os.mkfifo(plimsoll.work / "pipe")
    submit(plimsoll, "#!/bin/sh\necho precious > result\n", *lines)
    await_wait(plimsoll, words)
    assert words in plimsoll("why", "1.0").stdout
    assert_can_be_stopped(plimsoll, how)
    eventually(lambda: not helpers(plimsoll, "slot-guard"), "the guards and their workers to go")
    if words == "delivering":
        kept = queued(plimsoll, "PlimsollWarnings.KeptFiles")[0].partition("kept in ")[2]
        assert Path(kept, "result").read_text() == "precious\n"


def test_a_job_that_has_waited_on_a_fifo_goes_on_or_fails_as_any_other(plimsoll):
    os.mkfifo(plimsoll.work / "pipe")
    submit(plimsoll, "#!/bin/sh\ncat\n", "input = pipe", "output = out")
    await_wait(plimsoll, "opening")
    (plimsoll.work / "pipe").write_text("late\n")
    assert finished(plimsoll, "ExitCode", "NumJobStarts") == ["0 1"] and plimsoll.read("out") == "late\n"

    submit(plimsoll, "#!/no/such/python\n", "input = pipe")
    (plimsoll.work / "pipe").write_text("")
    assert "interpreter /no/such/python" in held(plimsoll, "HoldReason")


@pytest.fixture
def server(plimsoll):
    """The daemon behind the FUSE mount `far`, which shows the folder `export`."""
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    plimsoll.write("export/data", "")
    plimsoll.write("export/program", "#!/bin/sh\n")
    far = plimsoll.work / "far"
    far.mkdir()
    with subprocess.Popen(["bindfs", "-f", plimsoll.work / "export", far]) as daemon:
        try:
            eventually(far.is_mount, "the mount")
            yield daemon
        finally:
            daemon.send_signal(signal.SIGCONT)
            subprocess.run(["umount", "--lazy", far], check=False)
            daemon.kill()


@pytest.mark.full
@pytest.mark.parametrize("how", ["rm", "off"])
@pytest.mark.parametrize("line", [
    "input = far/data", "output = far/out", "executable = far/program", "remote_initialdir = far/folder",
    "transfer_input_files = far/data", 'transfer_output_remaps = "result = far/result"', "EXECUTE"])
def test_a_job_that_meets_a_hung_mount_can_be_stopped(plimsoll, server, how, line):
    if line == "EXECUTE":
        plimsoll.config.write_text(f"EXECUTE = {plimsoll.work}/far\n")
    submit(plimsoll, "#!/bin/sh\ntouch result\n", "hold = true", "" if line == "EXECUTE" else line)
    server.send_signal(signal.SIGSTOP)
    plimsoll("release", "1")
    await_wait(plimsoll, "ing ")
    assert_can_be_stopped(plimsoll, how)


@pytest.mark.full
@pytest.mark.parametrize("line", ["output = far/out", "EXECUTE"])
def test_a_job_whose_mount_hangs_as_it_runs_can_be_removed(plimsoll, server, line):
    if line == "EXECUTE":
        plimsoll.config.write_text(f"EXECUTE = {plimsoll.work}/far\n")
    submit(plimsoll, GATED, TRANSFER if line == "EXECUTE" else line)
    starts(plimsoll, at_least=1)
    server.send_signal(signal.SIGSTOP)
    assert_can_be_stopped(plimsoll, "rm")
