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
