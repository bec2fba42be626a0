"""Workers, on a real cluster."""
import collections
import os
import random
import re
import signal

import pytest

from harness import eventually
from jobs import events
from processes import is_alive, kill, kill_service, start_service
from runs import GATED, finished, held, queued, starts, submit
from slurm_cluster import QUICK, calls, hook

pytestmark = pytest.mark.full

NOTE = '#!/bin/sh\necho "$1 $SLURM_JOB_ID 0" >> "$HERE/starts"\n'


def use_workers(plimsoll, slurm, *lines, cpus=2, memory=900, most=1):
    slurm.attach(plimsoll, QUICK + "\n".join([f"PLIMSOLL_SLURM_WORKER_CPUS = {cpus}", *lines,
                                              f"PLIMSOLL_SLURM_WORKER_MEMORY = {memory}",
                                              f"PLIMSOLL_SLURM_MAX_WORKERS = {most}"]))


def parent(pid):
    with open(f"/proc/{pid}/stat") as stat:
        return int(stat.read().rpartition(")")[2].split()[1])


def worker_of(pid):
    while True:
        with open(f"/proc/{pid}/cmdline") as command:
            if "slurm-task" in command.read():
                return pid
        pid = parent(pid)


def test_jobs_of_three_shapes_grow_in_place_in_one_allocation(plimsoll, slurm):
    use_workers(plimsoll, slurm, memory=2048)
    plimsoll.add_hog()
    for request, cpus in [(128, 1), (256, 1), (128, 2)]:
        submit(plimsoll, NOTE + f"exec ./hog {request + 20} 0\n", f"request_memory = {request}",
               f"request_cpus = {cpus}", f"retry_request_memory = {2 * request}", count=4)
    assert finished(plimsoll, "ExitCode", "NumJobStarts", "PlimsollGrowths", "RequestMemory", count=12) == (
        ["0 1 1 256"] * 8 + ["0 1 1 512"] * 4)
    assert len(starts(plimsoll)) == 12 and len({allocation for _, allocation, _ in starts(plimsoll)}) == 1
    plimsoll("off")
    eventually(lambda: not slurm("squeue", "--noheader"), "the worker to be given back")


def test_packed_and_auto_jobs_share_a_worker_and_a_large_step_leaves_it(plimsoll, slurm):
    use_workers(plimsoll, slurm, memory=512)
    plimsoll.add_hog()
    submit(plimsoll, NOTE, "request_memory = 384", "+PlimsollPack = true", "+PlimsollSizingGroup = \"a\"", count=6)
    finished(plimsoll, "ExitCode", count=6)
    (plimsoll.work / "starts").unlink()
    submit(plimsoll, GATED, "request_memory = 384", "+PlimsollPack = true", "+PlimsollSizingGroup = \"a\"", count=2)
    starts(plimsoll, at_least=2)
    plimsoll.write("go", "")
    submit(plimsoll, "#!/bin/sh\nexec ./hog 150 0\n", "request_memory = auto", count=3)
    submit(plimsoll, "#!/bin/sh\nexec ./hog 150 0\n", "retry_request_memory = 640")
    assert finished(plimsoll, "ClusterId", "ExitCode", "NumJobStarts", count=12)[8:] == ["3 0 1"] * 3 + ["4 0 2"]
    assert sum("--mem=704" in call for call in calls(plimsoll, "sbatch")) == 1


def test_a_worker_keeps_each_commands_output_whole(plimsoll, slurm):
    use_workers(plimsoll, slurm)
    assert plimsoll("run", "--each", "echo {}; echo {}. >/dev/stdout", *range(20)).stdout == \
        "".join(f"{number}\n{number}.\n" for number in range(20))


def test_commands_reach_a_workers_jobs_and_the_tables_show_it(plimsoll, slurm):
    use_workers(plimsoll, slurm)
    submit(plimsoll, GATED, count=6)
    [(_, first, _), (_, second, _)] = sorted(starts(plimsoll, at_least=2))
    eventually(lambda: queued(plimsoll, "MemoryInUse > 0")[:2] == ["true"] * 2, "live figures")
    assert re.fullmatch(r"slot1_1@(small|big) \d+_0", queued(plimsoll, "RemoteHost", "SlurmJobId")[0])
    eventually(lambda: re.search(r"\n\d+_0 +\w+ +2/2 +256/900 +2 +4 ", plimsoll("status").stdout), "its row")
    assert "Slurm workers: 1 running, with 2 of 2 CPUs busy" in plimsoll("q").stdout
    plimsoll("rm", "1.2")
    plimsoll("hold", "1.3")
    plimsoll("qedit", "1.4", "Arguments", '"44"')
    plimsoll("rm", "1.0")
    plimsoll("hold", "1.1")
    assert sorted(process for process, _, _ in starts(plimsoll, at_least=4)) == [0, 1, 5, 44]
    eventually(lambda: not is_alive(first) and not is_alive(second), "the jobs to be stopped")
    plimsoll.write("go", "")
    assert finished(plimsoll, "ProcId", "JobStatus", count=4) == ["0 3", "2 3", "4 4", "5 4"]


def test_a_backlog_goes_on_with_no_service_and_an_idle_worker_leaves(plimsoll, slurm):
    use_workers(plimsoll, slurm, "PLIMSOLL_SLURM_WORKER_IDLE = 1")
    submit(plimsoll, GATED, count=8)
    starts(plimsoll, at_least=2)
    eventually(lambda: "6" in plimsoll("status", "-af", "PlimsollBacklog").stdout.split(), "the backlog")
    kill_service(plimsoll)
    plimsoll.write("go", "")
    starts(plimsoll, at_least=8)
    eventually(lambda: not slurm("squeue", "--noheader"), "the worker to leave")
    start_service(plimsoll)
    assert finished(plimsoll, "ExitCode", count=8) == ["0"] * 8 and len(starts(plimsoll)) == 8
    eventually(lambda: not list(plimsoll.home.glob("slurm/[brw]*/*")), "the spool to be cleared")


def test_workers_follow_the_queue_and_share_out_its_backlog(plimsoll, slurm):
    use_workers(plimsoll, slurm, cpus=1, memory=200, most=10)
    submit(plimsoll, GATED, count=2)
    starts(plimsoll, at_least=2)
    submit(plimsoll, GATED, count=2)
    assert len({worker_of(guard) for _, _, guard in starts(plimsoll, at_least=4)}) == 4
    assert len(slurm("squeue", "--noheader", "--array").splitlines()) == 4


def test_a_job_that_is_cut_off_runs_again_and_a_long_one_gets_its_own_task(plimsoll, slurm):
    use_workers(plimsoll, slurm, "PLIMSOLL_SLURM_WORKER_TIME = 3", "PLIMSOLL_MAX_EVICTIONS = 1")
    submit(plimsoll, GATED)
    [_, (_, _, guard)] = starts(plimsoll, at_least=2)
    assert worker_of(guard) == guard
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode") == ["0"] and "Its worker's time was up" in plimsoll.read("log")


def test_each_job_gets_its_own_gpu(plimsoll, slurm):
    use_workers(plimsoll, slurm, "PLIMSOLL_SLURM_WORKER_GPUS = 2")
    hook(plimsoll, "sinfo", '"$@" | sed "s/(null)/gpu:2/"')
    hook(plimsoll, "sbatch", 'for each; do shift; [ "$each" = --gres=gpu:2 ] || set -- "$@" "$each"; done\n'
         'CUDA_VISIBLE_DEVICES=5,7 exec "$@"')
    submit(plimsoll, GATED.replace('"$1', '"$CUDA_VISIBLE_DEVICES'), "request_gpus = 1", count=2)
    assert sorted(gpu for gpu, _, _ in starts(plimsoll, at_least=2)) == [5, 7]


def test_jobs_are_held_if_no_worker_can_be_had(plimsoll, slurm):
    use_workers(plimsoll, slurm, memory=9000)
    submit(plimsoll, GATED)
    assert re.match("No worker could be started: .*Memory specification", held(plimsoll, "HoldReason"))


@pytest.mark.parametrize("blow", ["kill", "scancel"])
def test_a_lost_worker_takes_its_jobs_with_it_and_they_run_again(plimsoll, slurm, blow):
    use_workers(plimsoll, slurm, "PLIMSOLL_MAX_EVICTIONS = 1")
    submit(plimsoll, GATED.replace("\n", "\ntrap 'exit 0' TERM\n", 1), count=3)
    first = starts(plimsoll, at_least=2)
    if blow == "kill":
        kill(worker_of(first[0][2]))
    else:
        slurm("scancel", "--partition=main")
    starts(plimsoll, at_least=4)
    assert not any(is_alive(job) for _, job, _ in first)
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode", count=3) == ["0"] * 3

    # Slurm signals the jobs before their worker, which may start the third in between.
    runs = sorted(collections.Counter(number for number, _, _ in starts(plimsoll)).values())
    assert runs == [1, 2, 2] or (blow == "scancel" and runs == [2, 2, 2])


def test_a_worker_that_slurm_has_given_up_kills_its_jobs(plimsoll, slurm):
    use_workers(plimsoll, slurm, cpus=1, memory=400, most=2)
    submit(plimsoll, GATED, count=2)
    job = starts(plimsoll, at_least=2)[0][1]
    with open(f"/proc/{worker_of(job)}/environ") as environ:
        task = "|".join(re.search(rf"SLURM_ARRAY_{part}_ID=(\d+)", text)[1]
                        for text in [environ.read()] for part in ("JOB", "TASK"))
    hook(plimsoll, "squeue", f'"$@" | sed "s/^{task}|RUNNING/{task}|NODE_FAIL/"')
    eventually(lambda: not is_alive(job), "the job to be killed")
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode", count=2) == ["0"] * 2 and len(starts(plimsoll)) == 3


def test_random_kills_lose_and_double_nothing(plimsoll, slurm):
    """A job may start again, but never beside itself, nor after the pool has heard of its end."""
    chance, count = random.Random(int(os.environ.get("SEED", 1))), 24
    use_workers(plimsoll, slurm, memory=400, most=2)
    submit(plimsoll, '#!/bin/sh\ncd "$HERE"; exec 9> lock$1; flock -n 9 || echo $1 >> doubled\n'
           'echo "$1 $$ $PPID" >> starts; until [ -e go$1 ]; do sleep 0.02; done\n', count=count)
    done = set()

    def running():
        return [(job, pid) for job, pid, _ in starts(plimsoll) if job not in done and is_alive(pid)]

    def restart_slurmd():
        node = chance.choice(["small", "big"])
        kill(int((slurm.base / f"{node}.pid").read_text()))
        slurm("slurmd", "-N", node)

    def restart_controller():
        slurm.kill_controller()
        slurm.start_controller()
    blows = [restart_slurmd, restart_controller] + [lambda: kill_service(plimsoll)] * 4 + [
        lambda: os.kill(worker_of(chance.choice(eventually(running))[1]), signal.SIGKILL)] * 2
    blows += [lambda: None] * (count - len(blows))
    chance.shuffle(blows)
    for blow in blows:
        job, _ = chance.choice(eventually(running, "a job to run"))
        plimsoll.write(f"go{job}", "")
        done.add(job)
        if len(done) < count:
            blow()
        start_service(plimsoll)
    assert finished(plimsoll, "ExitCode", count=count) == ["0"] * count
    assert events(plimsoll).count(5) == count and not (plimsoll.work / "doubled").exists()
