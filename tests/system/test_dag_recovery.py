"""A DAG comes to its right end, and repeats no node, whatever happens to its files, its disk and its program."""
import itertools
import os
import re
import shutil
import subprocess

import pytest

from gated_dags import await_gone, await_start, chain, exit_code, hold, started, submit
from harness import PLIMSOLL, TESTS, eventually
from processes import crash_service


def has_said(dags, text):
    return (dags.work / "w.dag.dagman.out").exists() and text in dags.read("w.dag.dagman.out")


def test_a_dag_goes_on_after_a_crash_with_no_command(dags):
    dags.write("A.gate", "")
    submit(dags, chain("A", "B", "C"))
    await_start(dags, "A")
    crash_service(dags)
    (dags.work / "A.gate").unlink()
    await_start(dags, "C")
    assert exit_code(dags) == 0 and started(dags) == ["A", "B", "C"]


def delete(*suffixes):
    return lambda dags: [(dags.work / f"w.dag.{suffix}").unlink() for suffix in suffixes]


@pytest.mark.parametrize("harm", [delete("nodes.log"), delete("lock"), delete("nodes.log", "lock", "dagman.out"),
                                  lambda dags: os.truncate(dags.work / "w.dag.nodes.log", 0)],
                         ids=["log", "lock", "all", "emptied"])
@pytest.mark.parametrize("when", ["running", "held"])
def test_no_node_is_repeated_when_the_managers_files_are_lost(dags, harm, when):
    long_name = "L" * 200
    dags.write("pair.sub", "executable = node\narguments = p$(Process)\nqueue 2\n")
    dags.write("flaky.sub", "executable = node\narguments = try$(RETRY)\nqueue\n")
    dags.write("try0.code", "1")
    for gate in "p1", "try1":
        dags.write(f"{gate}.gate", "")
    manager = submit(dags, chain("A", long_name) + "JOB P pair.sub\nJOB R flaky.sub\nRETRY R 1\nJOB Z node.sub\n"
                     f"SCRIPT PRE {long_name} node pre\nSCRIPT POST A node post\n"
                     f"PARENT {long_name} CHILD P R\nPARENT P R CHILD Z\n")
    await_start(dags, "p1", "try1")
    eventually(lambda: dags("q", manager, "-af", "DAG_JobsCompleted").stdout == "3\n")
    if when == "running":
        harm(dags)
    hold(dags, manager)
    if when == "held":
        harm(dags)
    dags("release", manager)
    for gate in "p1", "try1":
        (dags.work / f"{gate}.gate").unlink()
    assert exit_code(dags) == 0
    assert sorted(started(dags)) == sorted(["A", "post", "pre", long_name, "p0", "p1", "try0", "try1", "Z"])


def test_a_deleted_log_is_begun_again_with_what_only_it_knew(dags):
    dags.write("A.code", "1")
    dags.write("B.gate", "")
    manager = submit(dags, "JOB A node.sub\nSCRIPT POST A node post\nJOB B node.sub\n")
    eventually(lambda: has_said(dags, "Node A is done"))
    (dags.work / "w.dag.nodes.log").unlink()
    eventually(lambda: has_said(dags, "is begun again"))
    hold(dags, manager)
    dags("release", manager)
    (dags.work / "B.gate").unlink()
    assert exit_code(dags) == 0 and sorted(started(dags)) == ["A", "B", "post"]


def test_wait_follows_a_log_that_is_deleted(dags):
    dags.write("A.gate", "")
    submit(dags, chain("A"))
    await_start(dags, "A")
    with dags.start("wait", "w.dag.dagman.log") as wait:
        eventually(lambda: any("dagman.log" in os.path.realpath(fd) for fd in os.scandir(f"/proc/{wait.pid}/fd")))
        (dags.work / "w.dag.dagman.log").unlink()
        (dags.work / "A.gate").unlink()
        eventually(lambda: wait.poll() == 0, "wait to return")


ORDERS = [order for length in (1, 2, 3) for order in itertools.product(["hold", "release", "rm"], repeat=length)
          if order[0] != "release" and "rm" not in order[:-1]]


@pytest.mark.parametrize("order", ORDERS, ids="-".join)
def test_any_order_of_hold_release_and_rm_keeps_what_was_done(dags, order):
    dags.write("B.gate", "")
    dags.write("inner.dag", chain("B", "C"))
    manager = submit(dags, chain("A") + "SUBDAG EXTERNAL S inner.dag\nPARENT A CHILD S\n")
    await_start(dags, "B")
    for command in order:
        dags(command, manager, status=None)
    if "rm" in order:
        eventually(lambda: not dags("q", "-af", "ClusterId").stdout, "the queue to empty")
        (dags.work / "B.gate").unlink()
        dags("submit-dag", "w.dag")
    else:
        (dags.work / "B.gate").unlink()
        dags("release", manager, status=None)
    assert exit_code(dags) == 0
    assert started(dags) == ["A", "B", *["B"] * ("rm" in order), "C"]


def test_what_ended_while_the_manager_was_held_outlasts_its_removal_and_its_log(dags):
    for name in "AB":
        dags.write(f"{name}.gate", "")
    manager = submit(dags, chain("A", "B"))
    await_start(dags, "A")
    hold(dags, manager)
    (dags.work / "A.gate").unlink()
    eventually(lambda: "Job terminated" in dags.read("w.dag.nodes.log"))
    dags("rm", manager)
    await_gone(dags, manager)
    for name in "w.dag.nodes.log", "B.gate":
        (dags.work / name).unlink()
    dags("submit-dag", "w.dag")
    assert exit_code(dags) == 0 and started(dags) == ["A", "B"]


def test_the_files_of_the_first_release_are_taken_up(dags):
    for file in (TESTS / "dags" / "left-by-0.1").iterdir():
        shutil.copy(file, dags.work)
    dags("submit-dag", "w.dag")
    assert exit_code(dags) == 0 and started(dags) == ["C", "D"]


@pytest.mark.parametrize("how", ["replaced", "relinked"])
def test_a_subdag_starts_after_an_upgrade(dags, how):
    old, new, link = (dags.base / folder / "plimsoll" for folder in ("old", "new", "bin"))
    for path in old, new, link:
        path.parent.mkdir()
    for path in old, new:
        shutil.copy(PLIMSOLL, path)
    link.symlink_to(old)
    dags.write("A.gate", "")
    dags.write("inner.dag", chain("B"))
    dags.write("w.dag", chain("A") + "SUBDAG EXTERNAL S inner.dag\nPARENT A CHILD S\n")
    subprocess.run([link, "submit-dag", "w.dag"], cwd=dags.work, env=dags.env, check=True, capture_output=True)
    await_start(dags, "A")
    old.unlink()
    (dags.work / "A.gate").unlink()
    eventually(lambda: has_said(dags, "Waiting for this to pass"))
    if how == "replaced":
        new.rename(old)
    else:
        link.unlink()
        link.symlink_to(new)
    assert exit_code(dags) == 0 and started(dags) == ["A", "B"]


@pytest.mark.full
@pytest.mark.parametrize("whose", ["pool", "dag"])
def test_a_dag_waits_out_a_full_disk(dags, small_disk, whose):
    folder = small_disk.path if whose == "dag" else dags.work
    if whose == "pool":
        dags.env["PLIMSOLL_HOME"] = str(small_disk.path / "home")
    names = [f"N{i}" for i in range(100)]
    dags.write("pre.gate", "")
    (folder / "w.dag").write_text("".join(f"JOB {name} node.sub\n" for name in ["A", *names]) +
                                  f"SCRIPT POST A node pre\nPARENT A CHILD {' '.join(names)}\n")
    dags("submit-dag", "-outfile_dir", dags.work, folder / "w.dag")
    await_start(dags, "pre")
    small_disk.fill()
    (dags.work / "pre.gate").unlink()
    eventually(lambda: has_said(dags, "Waiting for this to pass"))
    small_disk.ballast.unlink()
    dags("wait", folder / "w.dag.dagman.log")
    assert re.search(r"return value 0\)", (folder / "w.dag.dagman.log").read_text())
    assert sorted(started(dags)) == sorted(["A", "pre", *names])
