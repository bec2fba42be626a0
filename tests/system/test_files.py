"""Nothing that a job wrote is lost, nothing of the user's is damaged, and no job is left with another's files."""
import ctypes
import errno
import os
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import eventually
from runs import GATED, finished, held, queued, starts, submit

TRANSFER = "should_transfer_files = YES"
CHECKPOINTS = (TRANSFER, "checkpoint_exit_code = 85", "transfer_checkpoint_files = state")
WAIT = GATED.partition("\n")[2]
PR_CAPBSET_DROP, CAP_DAC_OVERRIDE = 24, 1


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def names(plimsoll):
    return {str(path.relative_to(plimsoll.work)) for path in plimsoll.work.rglob("*")
            if not path.name.startswith(("job", "log"))}


@contextmanager
def small_disk(plimsoll, size):
    path = plimsoll.base / "small"
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "small", path], check=True)
    try:
        yield path
    finally:
        plimsoll("off", "-fast", status=None)
        subprocess.run(["umount", "--lazy", path], check=True)


def test_all_that_a_job_wrote_comes_back_unless_it_insisted_on_transfer(plimsoll):
    for name in ("far/read", "far/reference/read", "results/old", "results/changed"):
        plimsoll.write(name, "old\n")
    submit(plimsoll, "#!/bin/sh\necho new | tee results/new results/changed named unnamed $TMPDIR/temporary\n"
           "mkdir -p empty deep/er; touch deep/er/named; ln -s /bin/sh link\n",
           "transfer_input_files = far/read, far/reference, results", "transfer_output_files = named, deep/er/named",
           'transfer_output_remaps = "deep/er/named = moved"')
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert names(plimsoll) == {"far", "far/read", "far/reference", "far/reference/read", "results", "results/old",
                               "results/changed", "results/new", "named", "unnamed", "moved", "empty", "link"}
    assert plimsoll.read("results/changed") == "new\n" and os.readlink(plimsoll.work / "link") == "/bin/sh"


def test_an_unnamed_output_destroys_no_file_that_the_job_never_saw(plimsoll):
    for name in ("summary", "deep/notes", "named", "given", "same"):
        plimsoll.write(name, "old\n")
    submit(plimsoll, "#!/bin/sh\nmkdir deep; echo new | tee -a summary deep/notes named given; echo old > same\n",
           "transfer_input_files = given", "transfer_output_files = named")
    assert finished(plimsoll, "ExitCode") == ["0"]
    backups = {name: plimsoll.read(name) for name in names(plimsoll) if "before" in name}
    assert backups == {"summary.before-1.0": "old\n", "deep/notes.before-1.0": "old\n"}
    assert plimsoll.read("summary") == "new\n"
    eventually(lambda: "replaced 2 of your files" in plimsoll.read("log"), "the warning")


def test_jobs_that_change_one_input_at_once_lose_nothing(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 3\n")
    plimsoll.write("d/all", "")
    script = f"#!/bin/sh\necho $$ >> d/all; echo >> {plimsoll.work}/in\n" \
             f"until [ $(wc -l < {plimsoll.work}/in) = 3 ]; do sleep 0.01; done; sleep 0.02\n"
    submit(plimsoll, script, "transfer_input_files = ./d", count=3)
    assert finished(plimsoll, "ExitCode", count=3) == ["0"] * 3
    assert len({path.read_text() for path in plimsoll.work.glob("d/all*")}) == 3


@pytest.mark.parametrize("lines", [(), ("transfer_checkpoint_files = state",)])
def test_a_link_to_the_latest_state_stays_a_link(plimsoll, lines):
    submit(plimsoll, '#!/bin/sh\n[ -e state ] || { mkdir state; echo 7 > state/7; ln -s 7 state/latest; exit 85; }\n'
           'readlink state/latest >> "$HERE/seen"; touch named\n' + WAIT,
           "checkpoint_exit_code = 85", "transfer_output_files = named", *lines)
    starts(plimsoll, at_least=1)
    plimsoll("vacate-job", "1")
    starts(plimsoll, at_least=2)
    assert plimsoll.read("seen") == "7\n7\n"
    plimsoll.write("go", "")
    finished(plimsoll, "ExitCode")
    assert os.readlink(plimsoll.work / "state/latest") == "7"


@pytest.mark.parametrize("command", ["hold", "rm"])
def test_what_a_stopped_job_wrote_is_left_and_replaces_nothing(plimsoll, command):
    plimsoll.write("result", "good\n")
    submit(plimsoll, "#!/bin/sh\necho half | tee result progress\n" + WAIT, "transfer_output_files = result")
    starts(plimsoll, at_least=1)
    plimsoll(command, "1")
    eventually((plimsoll.work / "progress").exists, "the file")
    plimsoll("off")
    assert (plimsoll.read("result"), plimsoll.read("progress")) == ("good\n", "half\n")


@pytest.mark.parametrize("mode_line", [TRANSFER, "should_transfer_files = NO", ""])
@pytest.mark.parametrize("output", ["list", "alias"])
def test_an_input_that_is_also_the_output_is_whole_until_the_job_is_done(plimsoll, mode_line, output):
    (plimsoll.work / "alias").symlink_to(plimsoll.write("list", "b\na\n"))
    submit(plimsoll, "#!/bin/sh\nsort\n" + WAIT, "input = list", f"output = {output}", mode_line)
    starts(plimsoll, at_least=1)
    plimsoll("vacate-job", "1")
    starts(plimsoll, at_least=2)
    assert plimsoll.read("list") == "b\na\n"
    plimsoll.write("go", "")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("list") == "a\nb\n" and (plimsoll.work / "alias").is_symlink()


@pytest.mark.parametrize("mode_line", [TRANSFER, ""])
def test_a_listed_input_may_be_the_output_too(plimsoll, mode_line):
    plimsoll.write("list", "b\na\n")
    submit(plimsoll, "#!/bin/sh\nsort list\n", "transfer_input_files = list", "output = list", mode_line)
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("list") == "a\nb\n"


def test_a_read_only_file_stays_and_the_output_is_kept_until_its_job_goes(plimsoll):
    plimsoll.write("result", "precious\n").chmod(0o444)
    plimsoll("reconfig", preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0))
    submit(plimsoll, "#!/bin/sh\necho new > result\n", TRANSFER)
    code, subcode, reason = held(plimsoll, "HoldReasonCode", "HoldReasonSubCode", "HoldReason").split(" ", 2)
    kept = Path(reason.rpartition("kept in ")[2])
    assert (code, subcode, plimsoll.read("result")) == ("12", str(errno.EACCES), "precious\n")
    assert (kept / "result").read_text() == "new\n"
    plimsoll("rm", "1")
    eventually(lambda: not kept.exists(), "the kept folder to go")


def test_outputs_have_the_modes_that_the_job_gave_them(plimsoll):
    plimsoll.write("replaced", "")
    submit(plimsoll, "#!/bin/sh\nmkdir d; touch replaced new d/f; chmod 777 replaced; chmod 604 new; chmod 551 d\n",
           TRANSFER, "transfer_output_files = replaced, new, d")
    finished(plimsoll, "ExitCode")
    assert [mode(plimsoll.work / name) for name in ("replaced", "new", "d")] == [0o777, 0o604, 0o551]
    (plimsoll.work / "d").chmod(0o700)


@pytest.mark.full
def test_outputs_have_the_group_of_their_folder_or_of_the_old_file(plimsoll):
    os.chown(plimsoll.write("replaced", ""), -1, 4001)
    os.chown(plimsoll.work, -1, 4002)
    plimsoll.work.chmod(0o2775)
    submit(plimsoll, "#!/bin/sh\nmkdir d; touch replaced new d/f\n", TRANSFER,
           "transfer_output_files = replaced, new, d")
    finished(plimsoll, "ExitCode")
    assert [(plimsoll.work / name).stat().st_gid for name in ("replaced", "new", "d/f")] == [4001, 4002, 4002]


@pytest.mark.full
def test_a_full_disk_leaves_the_target_of_a_link_whole(plimsoll):
    with small_disk(plimsoll, "1m") as disk:
        (disk / "target").write_text("precious\n")
        (plimsoll.work / "result").symlink_to(disk / "target")
        submit(plimsoll, "#!/bin/sh\nhead -c 2000000 /dev/zero > result\n", TRANSFER)
        assert held(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == f"12 {errno.ENOSPC}"
        assert plimsoll.read("result") == "precious\n" and os.listdir(disk) == ["target"]


def test_the_log_of_a_submitter_with_a_private_umask_is_private(plimsoll):
    plimsoll("reconfig", umask=0o000)
    plimsoll("run", plimsoll.write("job.sub", "executable = /bin/true\nlog = log\nqueue\n"), umask=0o077)
    assert mode(plimsoll.work / "log") == 0o600


def test_many_outputs_arrive_and_are_replaced_by_the_next_job(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 1\n")
    submit(plimsoll, "#!/bin/sh\nmkdir d; for i in $(seq 150); do echo $1 > d/$i; done\n", TRANSFER,
           "transfer_output_files = d", count=2)
    finished(plimsoll, "ExitCode", count=2)
    assert [path.read_text() for path in (plimsoll.work / "d").iterdir()] == ["1\n"] * 150


def test_a_sparse_input_stays_sparse(plimsoll):
    with open(plimsoll.work / "sparse", "wb") as sparse:
        sparse.seek(1 << 26)
        sparse.write(b"middle")
        sparse.truncate(1 << 27)
    submit(plimsoll, '#!/bin/sh\ncmp sparse "$HERE/sparse" && [ $(stat -c %b sparse) -lt 10000 ]\n', TRANSFER,
           "transfer_input_files = sparse")
    assert finished(plimsoll, "ExitCode") == ["0"]


def test_a_remote_initialdir_holds_with_transfer_too(plimsoll):
    submit(plimsoll, "#!/bin/sh\npwd\n", TRANSFER, f"remote_initialdir = {plimsoll.base}", "output = out")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out") == f"{plimsoll.base}\n"


def test_a_restart_reads_its_input_from_the_beginning_and_adds_to_its_output(plimsoll):
    plimsoll.write("in", "line\n")
    submit(plimsoll, "#!/bin/sh\ncat; [ -e state ] || { touch state; exit 85; }\n", *CHECKPOINTS, "input = in",
           "output = out")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out") == "line\nline\n"


def test_the_time_of_execution_begins_anew_at_a_checkpoint(plimsoll):
    submit(plimsoll, "#!/bin/sh\n[ -e state ] && exit\ndate +%s > state\n"
           "while [ $(date +%s) = $(cat state) ]; do sleep 0.05; done; exit 85\n", *CHECKPOINTS)
    assert finished(plimsoll, "JobCurrentStartExecutingDate > JobCurrentStartDate") == ["true"]


@pytest.mark.parametrize("flags", [(), ("-fast",)])
def test_a_checkpoint_is_not_replaced_by_what_a_stopped_job_had_half_written(plimsoll, flags):
    submit(plimsoll, '#!/bin/sh\n[ -e state ] || { echo whole > state; exit 85; }\n'
           'cat state >> "$HERE/seen"; echo torn > state\n' + WAIT, *CHECKPOINTS,
           "when_to_transfer_output = ON_EXIT_OR_EVICT")
    starts(plimsoll, at_least=1)
    plimsoll("vacate-job", *flags, "1")
    starts(plimsoll, at_least=2)
    assert plimsoll.read("seen") == "whole\nwhole\n"


def test_a_checkpoint_with_a_file_missing_is_told_and_the_last_one_stays(plimsoll):
    submit(plimsoll, '#!/bin/sh\ncat state >> "$HERE/seen"\n[ -e "$HERE/1" ] || { touch "$HERE/1"; echo good > state;'
           ' exit 85; }\n[ -e "$HERE/2" ] || { touch "$HERE/2"; rm state; exit 85; }\n' + WAIT, *CHECKPOINTS)
    starts(plimsoll, at_least=1)
    plimsoll("vacate-job", "1")
    starts(plimsoll, at_least=2)
    assert plimsoll.read("seen") == "good\ngood\n"
    eventually(lambda: "checkpoint was not saved" in plimsoll.read("log"), "the warning")


def test_a_checkpoint_never_reaches_another_job_of_the_same_id(plimsoll):
    (plimsoll.home / "spool" / "1.0").mkdir(parents=True)
    (plimsoll.home / "spool" / "1.0" / "state").write_text("of a pool whose store was deleted\n")
    submit(plimsoll, "#!/bin/sh\n[ ! -e state ]\n", *CHECKPOINTS)
    assert finished(plimsoll, "ExitCode") == ["0"]


@pytest.mark.parametrize("mischief", [
    "cd $TMPDIR; for i in $(seq 45); do d=$(printf %0100d 0); mkdir $d && cd $d; done; touch leaf",
    "echo Planted = 1 | tee -a $_CONDOR_JOB_AD >> $_CONDOR_MACHINE_AD",
    "chmod 400 $_CONDOR_JOB_AD",
    "rm -r $TMPDIR; ln -s $HERE $TMPDIR",
])
def test_a_jobs_leftovers_neither_reach_nor_stop_the_next(plimsoll, mischief):
    plimsoll.config.write_text("NUM_CPUS = 1\n")
    submit(plimsoll, '#!/bin/bash\n[ -z "$(ls $TMPDIR)" ] && ! grep -q ^Planted $TMPDIR/.*.ad &&\n'
           f'grep -q "^ProcId = $1" $_CONDOR_JOB_AD || exit 1\n{mischief}\n', count=3)
    assert finished(plimsoll, "ExitCode", count=3) == ["0"] * 3
    eventually(lambda: not list(plimsoll.home.glob("execute/*")), "the scratch folders to go")
    assert (plimsoll.work / "job0.sh").exists()


@pytest.mark.full
def test_what_is_mounted_in_scratch_is_not_removed(plimsoll):
    plimsoll.write("data/file", "precious\n")
    submit(plimsoll, '#!/bin/sh\nmkdir $TMPDIR/ref && mount --bind "$HERE/data" $TMPDIR/ref && echo $TMPDIR/ref\n',
           "output = out")
    assert finished(plimsoll, "ExitCode") == ["0"]
    subprocess.run(["umount", plimsoll.read("out").strip()], check=True)
    assert plimsoll.read("data/file") == "precious\n"


@pytest.mark.full
def test_scratch_is_off_the_pools_disk_by_default(plimsoll):
    with small_disk(plimsoll, "20m") as disk:
        plimsoll.env["PLIMSOLL_HOME"] = str(disk / "home")
        submit(plimsoll, "#!/bin/sh\nhead -c 30000000 /dev/zero > $TMPDIR/big\n")
        assert finished(plimsoll, "ExitCode") == ["0"]


@pytest.mark.full
def test_a_job_that_fills_the_pools_disk_is_held(plimsoll):
    with small_disk(plimsoll, "40m") as disk:
        plimsoll.env["PLIMSOLL_HOME"] = str(disk / "home")
        plimsoll.config.write_text(f"EXECUTE = {disk}/execute\n")
        submit(plimsoll, "#!/bin/sh\ncat /dev/zero > $TMPDIR/big; exec sleep 600\n")
        eventually(lambda: not plimsoll("q", "-af", "HoldReasonCode", status=None).stdout.startswith("undefined"))
        assert queued(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == ["34 104"]
