"""The Slurm engine, on a real cluster. What this cluster cannot do in good time, a hook on a command acts out."""
import re
import resource
import shutil
from pathlib import Path

import pytest

from harness import PLIMSOLL, TESTS, eventually
from jobs import events
from processes import is_alive, kill_service, service_pid, start_service
from runs import GATED, finished, held, queued, starts, submit
from slurm_cluster import QUICK, calls, hook

pytestmark = pytest.mark.full

WHOLE_BIG_NODE = "request_memory = 3000"


def scenario(plimsoll, slurm, folder, config, name):
    """Sets up a scenario, with its waits shortened."""
    def shortened(file):
        text = (TESTS / "scenarios" / folder / file).read_text()
        return re.sub(r"\$\(mb\) 10", "$(mb) 0", text).replace("> 8)", "> 1)")
    slurm.attach(plimsoll, QUICK + shortened(config))
    plimsoll.add_hog()
    plimsoll.write(name, shortened(name))


def slurm_id(plimsoll, job):
    return eventually(lambda: re.match(r"\d+_\d+", plimsoll("q", job, "-af", "SlurmJobId").stdout), "an id")[0]


def test_a_job_that_outgrows_the_small_node_finishes_on_the_big_one(plimsoll, slurm):
    plimsoll.add_hog()
    slurm("sbatch", "--nodelist=big", "--cpus-per-task=2", "--job-name=blocker", "--wrap=sleep 600")
    submit(plimsoll, "#!/bin/sh\necho $SLURMD_NODENAME >> nodes; exec ./hog 1050 0\n", "retry_request_memory = 1280")
    eventually(lambda: queued(plimsoll, "RequestMemory", "PlimsollWaitReason") == ["1280 Resources"], "the retry")
    assert "Resources" in plimsoll("why", "1.0").stdout
    slurm("scancel", "--name=blocker")
    assert finished(plimsoll, "ExitCode", "LastRemoteHost") == ["0 slot1@big"]
    assert plimsoll.read("nodes").split() == ["small", "big"]
    assert plimsoll("status", "-af", "Machine", "Memory").stdout.split() == ["big", "4096", "small", "1024"]


def test_retry_scenario(plimsoll, slurm):
    scenario(plimsoll, slurm, "retry-memory", "policy.conf", "list.sub")
    plimsoll("run", "list.sub")
    assert finished(plimsoll, "ProcId", "RequestMemory", "ExitCode", count=2) == ["0 128 0", "1 512 0"]


def test_hold_and_release_scenario(plimsoll, slurm):
    scenario(plimsoll, slurm, "hold-edit-release", "policy.conf", "jobs.sub")
    plimsoll("run", "jobs.sub", status=1)
    assert queued(plimsoll, "ProcId", "HoldReasonCode", "HoldReasonSubCode") == ["1 21 102", "2 21 102"]
    plimsoll("release", "1", "--memory", "384")
    assert finished(plimsoll, "ExitCode", count=3) == ["0"] * 3


def test_wasted_memory_scenario_by_a_reconfig(plimsoll, slurm):
    scenario(plimsoll, slurm, "wasted-memory", "policy-fixed.conf", "wasteful.sub")
    policy = plimsoll.config.read_text()
    slurm.attach(plimsoll, QUICK)
    plimsoll.write("wasteful.sub", plimsoll.read("wasteful.sub").replace("20 18", "20 600"))
    plimsoll("submit", "wasteful.sub")
    eventually(lambda: queued(plimsoll, "JobStatus", "MemoryUsage >= 20") == ["2 true"], "the job's usage")
    plimsoll.config.write_text(policy)
    plimsoll("reconfig")
    assert re.fullmatch(r"26 7 Used 2\d MB of 1024 MB requested",
                        held(plimsoll, "HoldReasonCode", "HoldReasonSubCode", "HoldReason"))


def test_requests_reach_sbatch_and_odd_text_reaches_the_job(plimsoll, slurm):
    plimsoll.home = plimsoll.base / "a 'pool' %j $(x)\n"
    plimsoll.env["PLIMSOLL_HOME"] = str(plimsoll.home)
    slurm.attach(plimsoll, QUICK + "PLIMSOLL_SLURM_ACCOUNT = site\nPLIMSOLL_SLURM_ARGS = --comment='a b'")
    submit(plimsoll,
           '#!/bin/sh\nprintf "[%s]" "$@" "$SLURM_JOB_ACCOUNT" "$SLURM_CPUS_PER_TASK" "$SLURM_MEM_PER_NODE"\n',
           r"""+Arguments = strcat("'$HOME; `x`' ", "'it''s'") """, "output = o u't", "request_cpus = 2",
           "batch_queue = main", "batch_project = mine", "allowed_job_duration = 600")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert plimsoll.read("o u't") == "[$HOME; `x`][it's][mine][2][192]"
    [sbatch] = calls(plimsoll, "sbatch")
    assert "--time=12 --time-min=10 --partition=main" in sbatch and "--comment=a b" in sbatch


@pytest.mark.parametrize("line, words", [("batch_queue = nowhere", "invalid partition"),
                                         ("batch_extra_submit_args = --mem=9G", "Memory specification")])
def test_a_refusal_holds_the_job_with_slurms_words(plimsoll, slurm, line, words):
    submit(plimsoll, GATED, line)
    assert words in held(plimsoll, "HoldReason")


def test_a_waiting_job_says_that_the_controller_is_down(plimsoll, slurm):
    submit(plimsoll, GATED, "batch_extra_submit_args = --hold")
    slurm_id(plimsoll, "1.0")
    hook(plimsoll, "squeue", 'echo "squeue: error: Unable to contact slurm controller" >&2; exit 1')
    eventually(lambda: "Unable to contact" in plimsoll("why", "1.0").stdout, "the outage to be named")
    hook(plimsoll, "squeue", 'exec "$@"')
    eventually(lambda: "JobHeldUser" in plimsoll("why", "1.0").stdout, "Slurm's own reason")


def test_an_sbatch_that_fails_once_in_unknown_words_holds_nothing(plimsoll, slurm):
    hook(plimsoll, "sbatch", 'rm "$0"; echo "sbatch: error: something new" >&2; exit 1')
    submit(plimsoll, "#!/bin/sh\n")
    assert finished(plimsoll, "ExitCode") == ["0"]


def test_short_jobs_share_tasks_within_slurms_limits(plimsoll, slurm):
    hook(plimsoll, "scontrol", '"$@" | sed "s/^MaxArraySize.*/MaxArraySize = 50/; s/^MaxJobCount.*/MaxJobCount = 200/"')
    hook(plimsoll, "sbatch",
         'case "$*" in *--array=0-49*) echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1;; esac; exec "$@"')
    submit(plimsoll, '#!/bin/sh\necho "$1 $SLURM_JOB_ID 0" >> starts\n', count=150)
    assert finished(plimsoll, "ExitCode", count=150) == ["0"] * 150
    assert sorted(process for process, _, _ in starts(plimsoll)) == list(range(150))
    assert len({task for _, task, _ in starts(plimsoll)}) < 75
    assert max(int(index) for call in calls(plimsoll, "sbatch")
               for index in re.findall(r"\d+", re.search(r"--array=\S+", call)[0])) < 50


def test_no_more_than_half_of_maxjobcount_is_offered_even_at_first(plimsoll, slurm):
    hook(plimsoll, "scontrol", '"$@" | sed "s/^MaxJobCount.*/MaxJobCount = 10/"')
    submit(plimsoll, GATED, count=20)
    starts(plimsoll, at_least=4)
    eventually(lambda: queued(plimsoll, "isString(SlurmJobId)").count("true") == 5, "five jobs to be with Slurm")


@pytest.mark.parametrize("mishap", ["the service is killed", "scancel fails"])
def test_the_tasks_of_jobs_that_were_packed_are_cancelled(plimsoll, slurm, mishap):
    """Only the first task may start, so it does all the jobs and the others are left over."""
    slurm.attach(plimsoll, "PLIMSOLL_SLURM_PACK_TIME = 3600")
    hook(plimsoll, "sbatch", 'real=$1; shift; exec "$real" --hold "$@"')
    submit(plimsoll, "#!/bin/sh\n", count=5)
    first = slurm_id(plimsoll, "1.0")
    if mishap == "scancel fails":
        hook(plimsoll, "scancel", 'rm "$0"; exit 1')
        slurm("scontrol", "release", first)
    else:
        kill_service(plimsoll)
        slurm("scontrol", "release", first)
        eventually(lambda: len(list(plimsoll.home.glob("slurm/results/*.end"))) == 5, "the results")
        start_service(plimsoll)
    assert finished(plimsoll, "ExitCode", count=5) == ["0"] * 5
    eventually(lambda: not slurm("squeue", "--noheader"), "the leftover tasks to be cancelled")
    eventually(lambda: not list(plimsoll.home.glob("slurm/batches/*")), "the batch to be forgotten")


def test_a_job_ordered_before_the_nodes_are_known_may_still_fill_the_largest(plimsoll, slurm):
    hook(plimsoll, "sinfo", f'grep -q ^sbatch "{plimsoll.base}/shims/calls" && exec "$@"')
    submit(plimsoll, "#!/bin/sh\n", "request_memory = 4096")
    assert finished(plimsoll, "ExitCode") == ["0"]


def test_the_tables_show_tasks_nodes_and_usage(plimsoll, slurm):
    submit(plimsoll, GATED, WHOLE_BIG_NODE, count=2)
    eventually(lambda: queued(plimsoll, "MemoryInUse > 0", "PlimsollWaitReason") == [
        "true undefined", "undefined Resources"], "one job to run and one to wait")
    running, waiting = queued(plimsoll, "SlurmJobId")
    assert re.search(rf" 1\.0-1 +{running},{waiting} +big +\d+ MB\n", plimsoll("q").stdout)
    assert re.search(rf" {running} +big +\d+ MB +job0.sh", plimsoll("q", "-nobatch").stdout)
    assert re.search(rf" slot1@big +{running} +\d+ MB\n", plimsoll("q", "-run").stdout)
    assert re.search(rf" {waiting} +Resources ", plimsoll("q", "-idle").stdout)
    assert re.search(r"\nbig +\S+/LINUX +2 +4.00 +1 +0.94 ", plimsoll("status", "-compact").stdout)


def test_commands_reach_queued_and_running_tasks(plimsoll, slurm):
    submit(plimsoll, GATED, WHOLE_BIG_NODE, count=4)
    [(first, job, _)] = starts(plimsoll, at_least=1)
    assert first == 0 and slurm_id(plimsoll, "1.1")
    plimsoll("hold", "1.1")
    plimsoll("rm", "1.2")
    plimsoll("qedit", "1.3", "RequestMemory", "256")
    assert starts(plimsoll, at_least=2)[1][0] == 3
    eventually(lambda: not slurm("squeue", "--noheader", "--states=PENDING"), "the tasks to be cancelled")
    plimsoll("vacate-job", "1.0")
    assert starts(plimsoll, at_least=3)[2][0] == 0 and not is_alive(job)
    plimsoll.write("go", "")
    assert finished(plimsoll, "ProcId", "JobStatus", count=3) == ["0 4", "2 3", "3 4"]
    assert queued(plimsoll, "ProcId", "JobStatus") == ["1 5"] and len(starts(plimsoll)) == 3


def test_an_outside_scancel_removes_a_job_even_if_it_exits_with_0(plimsoll, slurm):
    submit(plimsoll, GATED.replace("\n", "\ntrap 'exit 0' TERM\n", 1), WHOLE_BIG_NODE, count=3)
    starts(plimsoll, at_least=1)
    slurm("scancel", slurm_id(plimsoll, "1.1"))
    slurm("scancel", slurm_id(plimsoll, "1.0"))
    assert finished(plimsoll, "ProcId", "JobStatus", 'regexp("scancel", RemoveReason)', count=2) == [
        "0 3 true", "1 3 true"]
    assert queued(plimsoll, "ProcId") == ["2"]


def test_each_way_in_which_slurm_ends_a_task(plimsoll, slurm):
    hook(plimsoll, "squeue", '"$@" | sed "s/|0|CANCELLED/|0|OUT_OF_MEMORY/; s/|1|CANCELLED/|1|TIMEOUT/;'
         ' s/|2|CANCELLED/|2|PREEMPTED/"')
    submit(plimsoll, GATED, "retry_request_memory = 256", count=3)
    starts(plimsoll, at_least=3)
    slurm("scancel", "--partition=main")
    starts(plimsoll, at_least=5)
    plimsoll.write("go", "")
    assert finished(plimsoll, "ProcId", "RequestMemory", "ExitCode", count=2) == ["0 256 0", "2 128 0"]
    assert held(plimsoll, "ProcId", "HoldReasonCode") == "1 46"
    assert "preempted" in plimsoll.read("log")


def test_a_job_whose_node_fails_runs_again(plimsoll, slurm):
    submit(plimsoll, GATED, WHOLE_BIG_NODE)
    [(_, job, _)] = starts(plimsoll, at_least=1)
    slurm("scontrol", "update", "NodeName=big", "State=DOWN", "Reason=test")
    eventually(lambda: not is_alive(job), "the job to be killed")
    slurm("scontrol", "update", "NodeName=big", "State=RESUME", check=False)  # it may be back already
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert "NODE_FAIL" in plimsoll.read("log")


def test_an_sbatch_whose_answer_is_lost_runs_nothing_twice(plimsoll, slurm):
    hook(plimsoll, "sbatch", f'rm "$0"; "$@"; "$@"; kill -9 $(cat "{plimsoll.home}/pool.pid")')
    start_service(plimsoll)
    service = service_pid(plimsoll)
    submit(plimsoll, GATED, count=3)
    starts(plimsoll, at_least=3)
    eventually(lambda: not is_alive(service), "the service to die")
    start_service(plimsoll)
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode", count=3) == ["0"] * 3
    assert len(starts(plimsoll)) == 3 and len(calls(plimsoll, "sbatch")) == 1


def test_a_result_that_is_slow_to_appear_is_waited_for(plimsoll, slurm):
    submit(plimsoll, GATED + "exit 5\n")
    starts(plimsoll, at_least=1)
    kill_service(plimsoll)
    plimsoll.write("go", "")
    eventually(lambda: not slurm("squeue", "--noheader"), "the task to end")
    [result] = plimsoll.home.glob("slurm/results/*.end")
    delayed = shutil.move(result, plimsoll.base)
    polls = len(calls(plimsoll, "squeue"))
    start_service(plimsoll)
    eventually(lambda: len(calls(plimsoll, "squeue")) >= polls + 2, "the task to be seen as over")
    shutil.move(delayed, result)
    assert finished(plimsoll, "ExitCode") == ["5"]
    assert len(starts(plimsoll)) == 1 and events(plimsoll) == [0, 1, 5]


def test_a_local_pool_inside_an_allocation_keeps_to_it(plimsoll, slurm):
    plimsoll.config.write_text("")
    plimsoll.write("fits.sub", "executable = /bin/true\nrequest_memory = 256\nqueue 3\n")
    plimsoll.write("large.sub", "executable = /bin/true\nrequest_memory = 1024\nqueue\n")
    plimsoll.write("inside", f"#!/bin/sh\np='{PLIMSOLL}'\n$p run fits.sub >&2; echo $?\n$p run large.sub >&2; echo $?\n"
                   "$p status -af TotalCpus TotalMemory; $p off >&2; echo over\n")
    exported = ",".join(f"{name}={value}" for name, value in plimsoll.env.items())
    slurm("sbatch", "--mem=512", "--cpus-per-task=1", f"--export={exported},ALL", f"--chdir={plimsoll.work}",
          "--output=out", "--error=err", plimsoll.work / "inside")
    eventually(lambda: (plimsoll.work / "out").exists() and "over" in plimsoll.read("out"), "the allocation to end")
    fits, large, cpus, memory, _ = plimsoll.read("out").split()
    assert (fits, large, float(cpus)) == ("0", "2", 1) and 256 <= int(memory) <= 512


def test_the_service_and_the_controller_are_killed_in_the_middle_of_a_batch(plimsoll, slurm):
    submit(plimsoll, GATED, count=12)
    starts(plimsoll, at_least=4)
    kill_service(plimsoll)
    start_service(plimsoll)
    slurm.kill_controller()
    try:
        plimsoll.write("go", "")
        assert finished(plimsoll, "ExitCode", count=4)
        kill_service(plimsoll)
        submit(plimsoll, GATED.replace('"$1', '"$(($1 + 12))'), count=3)
    finally:
        slurm.start_controller()
    assert finished(plimsoll, "ExitCode", count=15) == ["0"] * 15
    assert sorted(process for process, _, _ in starts(plimsoll)) == list(range(15))
    assert sorted(events(plimsoll)) == [0] * 15 + [1] * 15 + [5] * 15
    eventually(lambda: not list(plimsoll.home.glob("slurm/[br]*/*")), "the spool to be cleared")


def test_a_dag_is_managed_here_and_its_nodes_run_through_slurm(plimsoll, slurm):
    plimsoll.write("note", '#!/bin/sh\necho "$1 ${SLURM_JOB_ID:+slurm}" >>order\n')
    plimsoll.write("node.sub", "executable = note\narguments = $(JOB)\nqueue\n")
    plimsoll.write("w.dag", "JOB A node.sub\nJOB B node.sub\nPARENT A CHILD B\nSCRIPT POST A note post\n")
    assert "2 of 2 nodes are done" in plimsoll("run", "w.dag").stdout
    assert plimsoll.read("order").splitlines() == ["A slurm", "post ", "B slurm"]


def test_a_job_has_its_submitters_umask_and_not_the_services_limits(plimsoll, slurm):
    plimsoll("serve", "--detach", "--stay", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (700, 800)))
    plimsoll.write("job.sh", "#!/bin/bash\numask; ulimit -t; touch result\n")
    plimsoll.write("job.sub", "executable = job.sh\noutput = out\nshould_transfer_files = YES\nqueue\n")
    plimsoll("run", "job.sub", umask=0o027)
    assert plimsoll.read("out") == "0027\nunlimited\n" and (plimsoll.work / "result").stat().st_mode == 0o100640


def test_commands_run_and_show_their_output(plimsoll, slurm):
    assert plimsoll("run", "--", "sh", "-c", "echo ${SLURM_JOB_ID:+inside}; exit 3", status=3).stdout == "inside\n"
    assert plimsoll("run", "--pack", "--commands", "-", input="echo a\necho '$$(b)'\n").stdout == "a\n$$(b)\n"
    done = plimsoll("run", "--", "sh", "-c", "echo a; echo b >/dev/stdout; echo c >&2; echo d >/dev/stderr")
    assert done.stdout == "a\nb\n" and "c\nd\n" in done.stderr


def test_a_command_that_restarts_for_memory_gives_its_output_once(plimsoll, slurm):
    done = plimsoll("run", "--", "python3", "-uc", "print('head'); held = b'x' * (300 << 20); print('body')")
    assert done.stdout == "head\nbody\n" and "started again" in done.stderr


def test_a_job_on_a_node_is_suspended_and_continued(plimsoll, slurm):
    plimsoll("run", "--detach", "--", "sh", "-c", "echo $$; while [ ! -e go ]; do sleep 0.1; done")
    pid = eventually(lambda: plimsoll("tail", "1.0", status=None).stdout.strip(), "its output")
    plimsoll("suspend", "1.0")
    eventually(lambda: re.search(r"\) [TtD] ", Path(f"/proc/{pid}/stat").read_text()), "it to stop")
    plimsoll.write("go", "")
    plimsoll("continue", "1.0")
    plimsoll("wait", "1.0")
