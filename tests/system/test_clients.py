"""Workflow managers' command lines and submit files give what tests/clients/record got from HTCondor 23.9.6."""
import subprocess

import pytest

from links import linked_env
from transcripts import CONFIG, FOLDER, NAMES, command, transcript


@pytest.mark.parametrize("name", NAMES)
def test_same_as_htcondor(plimsoll, name):
    plimsoll.config.write_text(CONFIG)
    done = subprocess.run(command(name), cwd=plimsoll.work, env=linked_env(plimsoll), text=True,
                          capture_output=True)
    assert transcript(done, plimsoll.work) == (FOLDER / f"{name}.out").read_text()
    assert done.returncode == 0


@pytest.mark.parametrize("knob, command", [("", "retry_request_memory = RequestMemory * 2"),
                                           ("LEND_SPARE_MEMORY = true", "")])
def test_a_task_in_cromwells_words_gets_more_memory(pool, knob, command):
    pool.configure(knob)
    job = pool.submit("take:200", command, request_memory="128.0", request_disk="256000.0", requirements="",
                      log_xml="true", leave_in_queue="true")
    pool.reaches(job, "JobStatus >= 4")
    assert pool.values(job, "JobStatus", "ExitCode", "NumJobStarts") == ["4 0 1"]
