"""How a job is run: its arguments, environment, streams and files, and the holds when those fail."""
import errno
import os
import resource
import subprocess
from pathlib import Path

import pytest

from harness import eventually
from runs import GATED, finished, held, queued, starts, submit

TRANSFER = "should_transfer_files = YES"
LIST_FILES = "#!/bin/sh\npwd; find . -type f ! -name '.*.ad' ! -name '*.sh' | sort\n"


def environment(plimsoll, *lines):
    submit(plimsoll, "#!/bin/sh\nenv > seen; cp $_CONDOR_JOB_AD $_CONDOR_MACHINE_AD .\n", *lines)
    finished(plimsoll, "ExitCode")
    return dict(line.split("=", 1) for line in plimsoll.read("seen").splitlines())


def test_arguments_and_streams(plimsoll):
    plimsoll.write("in put", "fed\n")
    plimsoll.write("out put", "stale\n")
    submit(plimsoll, '#!/bin/sh\nprintf "[%s]" "$@"; cat; echo oops >&2\n',
           """arguments = "'a b' 'it''s' ""q"" $HOME; '' $$(Memory) $$([Cpus + 1]) $$(Nothing:else)" """,
           "input = in put", "output = out put", "error = out put")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert plimsoll.read("out put") == """[a b][it's]["q"][$HOME;][][128][2][else]fed\noops\n"""


def test_environment_is_the_jobs_own_and_the_slots(plimsoll):
    plimsoll.config.write_text('NUM_CPUS = 2\nSTARTER_JOB_ENVIRONMENT = "SITE=yes MINE=site"\n')
    plimsoll.env["SECRET"] = "of the service"
    seen = environment(plimsoll, "request_cpus = 2", """environment = "MINE='a b' MKL_NUM_THREADS=7" """)
    assert (seen["SITE"], seen["MINE"], seen["OMP_NUM_THREADS"], seen["MKL_NUM_THREADS"]) == ("yes", "a b", "2", "7")
    assert "SECRET" not in seen and seen["NVIDIA_VISIBLE_DEVICES"] == "none"
    assert seen["TMPDIR"] == seen["_CONDOR_SCRATCH_DIR"] and seen["_CONDOR_JOB_IWD"] == str(plimsoll.work)
    assert "ClusterId = 1\n" in plimsoll.read(".job.ad") and "\nMemory = 128\n" in plimsoll.read(".machine.ad")
    eventually(lambda: not Path(seen["TMPDIR"]).exists(), "the scratch folder to go")


def confine(umask, nice, **limits):
    def in_child():
        os.umask(umask)
        os.nice(nice)
        for name, (soft, hard) in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (soft, hard))
    return in_child


@pytest.mark.parametrize("first, submitter", [
    (confine(0o000, 0), confine(0o027, 1, NOFILE=(500, 600), CPU=(700, 800))),
    (confine(0o077, 1, NOFILE=(500, 600), CPU=(700, 800)), confine(0o002, 0)),
])
def test_a_job_has_its_submitters_umask_limits_and_nice_value(plimsoll, first, submitter):
    script = plimsoll.write("job.sh", "#!/bin/bash\numask; nice; ulimit -Snt; ulimit -Hnt; touch $1; stat -c %a $1\n")
    plimsoll.write("job.sub", "executable = job.sh\narguments = by_job\noutput = out\nqueue\n")
    plimsoll("reconfig", preexec_fn=first)
    plimsoll("run", "job.sub", preexec_fn=submitter)
    by_hand = subprocess.check_output([script, "by_hand"], cwd=plimsoll.work, preexec_fn=submitter, text=True)
    assert plimsoll.read("out") == by_hand
    assert (plimsoll.work / "out").stat().st_mode == (plimsoll.work / "by_hand").stat().st_mode


def test_a_service_that_was_confined_on_purpose_stays_and_the_job_is_told(plimsoll):
    plimsoll("serve", "--detach", "--stay", preexec_fn=confine(0o022, 0, CPU=(700, 800)))
    submit(plimsoll, "#!/bin/bash\nulimit -t\n", "output = out")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out") == "800\n"
    eventually(lambda: "no more to give: cpu" in plimsoll.read("log"), "the warning")


def test_a_job_finds_its_pool_with_no_getenv(plimsoll):
    plimsoll.env["_CONDOR_NUM_CPUS"] = "3"
    plimsoll.write("inner.sub", "executable = /bin/true\nrequest_memory = 64\nqueue\n")
    submit(plimsoll, "#!/bin/sh\ncondor_q -af ClusterId; condor_config_val NUM_CPUS; condor_submit -terse inner.sub\n",
           "output = out", "error = out")
    assert finished(plimsoll, "ExitCode", count=2) == ["0", "0"]
    assert plimsoll.read("out") == "1\n3\n2.0 - 2.0\n"


def test_the_ad_files_give_the_new_size_as_soon_as_a_job_has_grown(plimsoll):
    plimsoll.add_hog()
    submit(plimsoll, "#!/bin/sh\n./hog 200 600 &\nuntil grep -qx 'MemoryProvisioned = 512' $_CONDOR_JOB_AD; do\n"
           "sleep 0.02; done\ngrep -qx 'Memory = 512' $_CONDOR_MACHINE_AD && kill $!\n", "retry_request_memory = 512")
    assert finished(plimsoll, "ExitCode", "NumJobStarts") == ["0 1"]


def test_assigned_gpus_are_the_visible_ones(plimsoll):
    plimsoll.config.write_text("MACHINE_RESOURCE_GPUs = CUDA3 CUDA5\n")
    seen = environment(plimsoll, "request_gpus = 2", "environment = CUDA_VISIBLE_DEVICES=0")
    assert (seen["CUDA_VISIBLE_DEVICES"], seen["_CONDOR_AssignedGPUs"]) == ("3,5", "CUDA3,CUDA5")


def test_a_job_never_sees_the_last_ones_temporary_files(plimsoll):
    plimsoll.config.write_text("NUM_CPUS = 1\n")
    submit(plimsoll, "#!/bin/sh\nmkdir $TMPDIR/mine && touch $TMPDIR/mine/file && chmod 0 $TMPDIR/mine\n", count=5)
    assert finished(plimsoll, "ExitCode", count=5) == ["0"] * 5


def test_a_job_that_needs_no_transfer_runs_where_it_was_submitted(plimsoll):
    plimsoll.write("data", "")
    submit(plimsoll, LIST_FILES, "transfer_input_files = data", "output = out")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out").splitlines()[0] == str(plimsoll.work)


def test_a_remote_iwd_is_where_it_runs(plimsoll):
    submit(plimsoll, "#!/bin/sh\npwd\n", f'+RemoteIwd = "{plimsoll.base}"', "output = out")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out") == f"{plimsoll.base}\n"


@pytest.mark.parametrize("lines, expected", [
    ((), ["./b", "./c", "./whole/deep/a"]),
    ((TRANSFER, "preserve_relative_paths = true"), ["./contents/b", "./far/c", "./whole/deep/a"]),
])
def test_inputs_are_laid_out_as_in_htcondor(plimsoll, lines, expected):
    for name in ("whole/deep/a", "contents/b", "far/c", "unlisted"):
        plimsoll.write(name, name)
    submit(plimsoll, LIST_FILES, "transfer_input_files = whole, contents/, far/c", "output = out", *lines)
    finished(plimsoll, "ExitCode")
    scratch, *files = plimsoll.read("out").splitlines()
    assert files == expected and not Path(scratch).exists()


def test_new_and_changed_files_come_back_but_folders_do_not(plimsoll):
    plimsoll.write("changed", "old\n")
    untouched = plimsoll.write("from/untouched", "old\n")
    submit(plimsoll, "#!/bin/sh\necho new > changed; echo 1 > fresh; ln -s fresh link; mkdir sub; touch sub/x\n",
           TRANSFER, f"transfer_input_files = changed, {untouched}")
    finished(plimsoll, "ExitCode")
    assert [plimsoll.read(name) for name in ("changed", "fresh", "link")] == ["new\n", "1\n", "1\n"]
    assert not any((plimsoll.work / name).exists() for name in ("sub", "untouched", ".job.ad"))


def test_a_job_that_did_not_insist_on_transfer_keeps_its_folders(plimsoll):
    plimsoll.write("from/data", "1\n")
    submit(plimsoll, "#!/bin/sh\nmkdir sub; cp data sub\n", "transfer_input_files = from/data")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("sub/data") == "1\n"


def test_links_to_one_file_on_both_sides_leave_it_whole(plimsoll):
    (plimsoll.work / "link").symlink_to(plimsoll.write("reference", "whole\n"))
    submit(plimsoll, '#!/bin/sh\nln -s "$HERE/reference" link\n', TRANSFER)
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("reference") == "whole\n"


def test_the_job_ad_file_is_that_of_this_run(plimsoll):
    submit(plimsoll, "#!/bin/sh\ngrep -E '^(RequestMemory|JobStatus|NumJobStarts|Note) ' $_CONDOR_JOB_AD | sort\n",
           "output = out", "hold = true", r'+Note = "a\b é"')
    plimsoll("qedit", "1.0", "RequestMemory", "256")
    plimsoll("release", "1.0")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("out") == 'JobStatus = 2\nNote = "a\\b é"\nNumJobStarts = 0\nRequestMemory = 256\n'


def test_listed_outputs_follow_their_remaps(plimsoll):
    submit(plimsoll, "#!/bin/sh\nmkdir -p d/e s; echo f > d/e/f; echo x > s/x; echo n > n; touch junk noise\n",
           TRANSFER, "transfer_output_files = d, s/, d/e/f, n, noise",
           'transfer_output_remaps = "n = new/place/n.$(Process); d = dd; noise = /dev/null"')
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert [plimsoll.read(name) for name in ("dd/e/f", "x", "f", "new/place/n.0")] == ["f\n", "x\n", "f\n", "n\n"]
    assert not (plimsoll.work / "junk").exists() and Path("/dev/null").is_char_device()


def test_a_missing_output_holds_the_job_and_the_rest_arrive(plimsoll):
    submit(plimsoll, "#!/bin/sh\necho 1 > made\n", "transfer_output_files = absent, made")
    assert held(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == f"12 {errno.ENOENT}"
    assert plimsoll.read("made") == "1\n"


def test_an_output_that_cannot_be_delivered_is_kept(plimsoll):
    plimsoll.write("obstacle", "")
    submit(plimsoll, "#!/bin/sh\necho precious > result\n", 'transfer_output_remaps = "result = obstacle/result"')
    reason = held(plimsoll, "HoldReasonCode", "HoldReason")
    assert reason.startswith("12 ")
    assert (Path(reason.rpartition("kept in ")[2]) / "result").read_text() == "precious\n"


def test_on_success_leaves_the_outputs_of_a_failure(plimsoll):
    submit(plimsoll, "#!/bin/sh\ntouch result$1; exit $1\n", TRANSFER, "when_to_transfer_output = ON_SUCCESS", count=2)
    assert finished(plimsoll, "ExitCode", count=2) == ["0", "1"]
    assert [path.name for path in plimsoll.work.glob("result*")] == ["result0"]


def test_files_survive_an_eviction_if_asked(plimsoll):
    script = GATED.replace("\n", "\necho run >> tally\n", 1)
    submit(plimsoll, script, TRANSFER, "when_to_transfer_output = ON_EXIT_OR_EVICT")
    starts(plimsoll, at_least=1)
    plimsoll("vacate-job", "1.0")
    starts(plimsoll, at_least=2)
    plimsoll.write("go", "")
    finished(plimsoll, "ExitCode")
    assert plimsoll.read("tally") == "run\nrun\n"
    eventually(lambda: not list(plimsoll.home.glob("spool/*")), "the saved files to go")


def test_a_checkpoint_exit_restarts_the_program(plimsoll):
    submit(plimsoll, '#!/bin/sh\necho step >> state; [ $(wc -l < state) = 3 ] || exit 85\n', TRANSFER,
           "checkpoint_exit_code = 85")
    assert finished(plimsoll, "ExitCode", "NumJobStarts") == ["0 1"]
    assert plimsoll.read("state") == "step\n" * 3


def test_rules_see_the_disk_in_use(plimsoll):
    submit(plimsoll, "#!/bin/sh\nhead -c 3000000 /dev/zero > $TMPDIR/big; exec sleep 600\n", "request_disk = 1MB",
           "periodic_hold = DiskUsage > RequestDisk")
    assert held(plimsoll, "HoldReasonCode", "DiskUsage > RequestDisk") == "3 true"


@pytest.mark.parametrize("lines, victim, code", [
    (("input = victim",), "victim", 8),
    (("output = folder/out",), "folder", 7),
    ((TRANSFER, "transfer_input_files = victim"), "victim", 13),
    (("initialdir = folder", "log = ../log"), "folder", 14),
    ((), "job0.sh", 6),
])
def test_what_has_gone_since_submit_gives_htcondors_hold(plimsoll, lines, victim, code):
    plimsoll.write("victim", "")
    (plimsoll.work / "folder").mkdir()
    submit(plimsoll, "#!/bin/sh\n", "hold = true", *lines)
    os.rename(plimsoll.work / victim, plimsoll.work / "moved")
    plimsoll("release", "1")
    assert held(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == f"{code} {errno.ENOENT}"
    assert victim in queued(plimsoll, "HoldReason")[0]


def test_a_missing_interpreter_is_named(plimsoll):
    submit(plimsoll, "#!/no/such/python\n")
    assert "interpreter /no/such/python" in held(plimsoll, "HoldReason")


@pytest.mark.parametrize("command, knob", [("rm", "remove_kill_sig"), ("hold", "hold_kill_sig"),
                                           ("vacate-job", "kill_sig")])
def test_a_stop_sends_the_jobs_own_signal(plimsoll, command, knob):
    submit(plimsoll, GATED.replace("\n", "\ntrap 'touch told; exit' USR1\n", 1), f"{knob} = SIGUSR1")
    starts(plimsoll, at_least=1)
    plimsoll(command, "1.0")
    assert eventually((plimsoll.work / "told").exists, "the signal")


def test_a_socket_fits_in_the_temporary_folder(plimsoll):
    """With a pool in ~/.local/state, there must be room for the 32 bytes that Python's multiprocessing adds."""
    submit(plimsoll, "#!/bin/sh\necho $TMPDIR > named\n", "transfer_output_files = named")
    finished(plimsoll, "ExitCode")
    below_execute = "/".join(Path(plimsoll.read("named").strip()).parts[-2:])
    assert len(f"/home/a-long-name/.local/state/plimsoll/execute/{below_execute}") + 32 <= 107
