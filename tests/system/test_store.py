"""The pool's folder: its format, its bounds and its privacy."""
import contextlib
import os
import shutil
import socket
import sqlite3
import stat
import subprocess

import pytest

from harness import PLIMSOLL, TESTS, eventually

STORES = sorted((TESTS / "stores").glob("*.sql"))


def change_store(plimsoll, script):
    plimsoll.home.mkdir(exist_ok=True)
    with contextlib.closing(sqlite3.connect(plimsoll.home / "pool.db")) as store:
        store.executescript(script)


@pytest.mark.parametrize("dump", STORES, ids=lambda path: path.stem)
def test_a_store_of_every_release_opens_whole(pool, dump):
    change_store(pool.plimsoll, dump.read_text())
    assert pool.values("1", "ProcId", "ExitCode", "Note", command="history") == ['0 0 a "b" c', '1 1 a "b" c']
    assert pool.values("-all", "ClusterId", "ProcId", "JobStatus") == ["2 0 5", "3 0 5", "3 1 5"]

    # The held jobs run, those that were pending follow, and ids and sizing go on from where they were.
    pool.plimsoll("release", "-all")
    assert pool.result("2.0", "ExitCode") == "0" and pool.result("3.1", "ExitCode") == "0"
    assert pool.result("3.2", "ExitCode") == "0" and pool.result("3.3", "ExitCode") == "0"
    job = pool.submit("", executable="/bin/dd", request_memory="auto", hold="true")
    assert job == "5.0" and int(pool.values(job, "RequestMemory")[0]) >= 256


# As the first release wrote them: status, whether a run is in progress, shape, and the job's own ad.
STATES_IN_ADS = [
    (5, 0, None, """JobStatus = 5\nHoldReason = "too big"\nHoldReasonCode = 21\nHoldReasonSubCode = 7
PlimsollHeldForMemory = true\nPlimsollAdvice = "ask for more"\nPlimsollWarnings = [ RULE = "beware" ]
PlimsollStops = [ PREEMPT = 2 ]\nPlimsollFirstRequestMemory = 32\nPlimsollGrowths = 2\nPlimsollRetries = 1
RequestMemory = 100\nMemoryProvisioned = 128"""),
    (2, 1, None, """JobStatus = 2\nRequestMemory = 128\nCpusProvisioned = 1\nMemoryProvisioned = 384\nPlimsollLoan = 256
DSlotId = 1\nRemoteHost = "slot1_1@localhost"\nPlimsollStartMs = 1798875694000"""),
    (1, 0, "f1 128 21 ", "JobStatus = 1\nRequestMemory = 128\nPlimsollGoesFirst = true"),
]


def test_what_format_1_kept_in_a_jobs_ad_is_still_acted_on(pool):
    pool.configure(NUM_CPUS=1)
    change_store(pool.plimsoll, STORES[0].read_text())
    with contextlib.closing(sqlite3.connect(pool.plimsoll.home / "pool.db")) as store, store:
        store.execute("DELETE FROM jobs WHERE id >> 32 = 2")
        store.execute("UPDATE tallies SET submitted = 3, idle = 1, running = 1 WHERE cluster = 2")
        for proc, (status, active, shape, ad) in enumerate(STATES_IN_ADS):
            store.execute("INSERT INTO jobs VALUES(?, ?, ?, 0, ?, 0, ?, 0, ?, ?)",
                          (2 << 32 | proc, status, status != 1, active, status == 5, shape,
                           f"ProcId = {proc}\nPlimsollAutoMemory = false\n{ad}\n"))
    kept = ["PlimsollFirstRequestMemory", "PlimsollGrowths", "PlimsollRetries", "PlimsollWarnings.RULE"]
    assert pool.values("2.0", *kept, "PlimsollAdvice") == ["32 2 1 beware ask for more"]

    # The favoured job goes first. The borrower, whose run was lost, comes back asking for what it had.
    pool.plimsoll("status")
    assert pool.result("2.1", "RequestMemory", "PlimsollLoan", "PlimsollRetries") == "384 undefined 1"
    assert pool.values("2", "ProcId", "PlimsollGoesFirst", command="history") == ["2 undefined", "1 undefined"]

    assert pool.values("2.0", *kept, "PlimsollAdvice") == ["32 2 1 beware ask for more"]
    pool.plimsoll("release", "2.0", "--memory", "2x")
    assert pool.result("2.0", "RequestMemory", "PlimsollHeldForMemory", *kept) == "256 undefined 32 2 1 beware"


def test_the_newest_format_has_a_store_to_test(pool):
    pool.plimsoll("status")
    with contextlib.closing(sqlite3.connect(pool.plimsoll.home / "pool.db")) as store:
        assert f"format-{store.execute('PRAGMA user_version').fetchone()[0]}" in [path.stem for path in STORES]


@pytest.mark.parametrize("spoil, complaint", [
    (lambda plimsoll: change_store(plimsoll, "PRAGMA user_version = 999"), "format 999, from a newer plimsoll"),
    (lambda plimsoll: change_store(plimsoll, "PRAGMA application_id = 7"), "not a plimsoll store"),
    (lambda plimsoll: (plimsoll.home / "pool.db").write_bytes(b"junk" * 4096), "damaged"),
    (lambda plimsoll: os.truncate(plimsoll.home / "pool.db", 6000), "damaged"),
])
def test_a_store_that_cannot_be_used_is_reported_and_left_alone(pool, spoil, complaint):
    pool.submit("exit:0", hold="true")
    pool.plimsoll("off")
    spoil(pool.plimsoll)
    before = (pool.plimsoll.home / "pool.db").read_bytes()
    assert complaint in pool.plimsoll("q", status=1).stderr
    assert complaint in pool.run("exit:0", status=2).stderr
    assert (pool.plimsoll.home / "pool.db").read_bytes() == before


def test_history_keeps_within_its_bound(pool):
    pool.configure(PLIMSOLL_MAX_HISTORY=3)
    for _ in range(3):
        pool.submit("", hold="true", queue=2)
    pool.plimsoll("rm", "-all")
    eventually(lambda: pool.values("-all", "ClusterId", "ProcId", command="history") == ["2 1", "3 0", "3 1"])


def test_a_pool_that_the_first_release_tied_to_a_host_moves_once_it_is_off(pool):
    pool.plimsoll.home.mkdir()
    (pool.plimsoll.home / "pool.host").write_text("elsewhere\n")
    (pool.plimsoll.home / "pool.pid").write_text("1\n")
    assert "running on the host elsewhere" in pool.run("exit:0", status=2).stderr
    (pool.plimsoll.home / "pool.pid").unlink()
    assert "1 succeeded" in pool.run("exit:0").stdout


def test_a_long_path_with_spaces_is_a_good_folder(pool):
    pool.plimsoll.home = pool.plimsoll.base / ("a long näme " * 12)
    pool.plimsoll.env["PLIMSOLL_HOME"] = str(pool.plimsoll.home)
    assert "1 succeeded" in pool.run("exit:0").stdout


def test_a_stalled_or_confused_client_holds_up_nobody(pool):
    pool.plimsoll("status")
    with socket.socket(socket.AF_UNIX) as stalled, socket.socket(socket.AF_UNIX) as confused:
        for client, words in (stalled, b"\x40\0\0\0half a frame"), (confused, b"\x03\0\0\0abc"):
            client.connect(str(pool.plimsoll.home / "pool.socket"))
            client.sendall(words)
        assert b"different versions" in confused.recv(4096)
        assert "1 succeeded" in pool.run("exit:0").stdout


def test_all_that_the_pool_keeps_is_private_even_in_an_open_folder(pool):
    pool.plimsoll.home.mkdir(mode=0o755)
    pool.submit("mark:a wait:never")
    pool.marked("a")
    assert [path for path in pool.plimsoll.home.iterdir() if stat.S_IMODE(path.lstat().st_mode) & 0o077] == []


@pytest.mark.full
def test_another_user_has_a_pool_of_their_own_and_no_way_into_this_one(pool):
    pool.submit("exit:0", hold="true")
    theirs = pool.plimsoll.base / "theirs"
    theirs.mkdir()
    shutil.chown(theirs, "nobody")
    as_nobody = {"executable": shutil.copy(PLIMSOLL, pool.plimsoll.base), "user": "nobody", "cwd": theirs}
    for command in ["q"], ["rm", "-all"]:
        assert "belongs to another user" in pool.plimsoll(*command, status=1, **as_nobody).stderr

    as_nobody["env"] = {**pool.plimsoll.env, "PLIMSOLL_HOME": str(theirs / "home")}
    pool.plimsoll("run", "-", input="executable = /usr/bin/id\narguments = -un\noutput = out\nqueue\n", **as_nobody)
    pool.plimsoll("off", **as_nobody)
    assert (theirs / "out").read_text() == "nobody\n"


@pytest.mark.full
def test_nothing_is_acknowledged_after_a_failed_sync(pool):
    """The second sync would succeed, as Linux's does, with the pages of the first still unwritten."""
    pool.submit("exit:0", hold="true")
    service = (pool.plimsoll.home / "pool.pid").read_text().strip()
    fault = ["-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO:when=1"]
    with subprocess.Popen(["strace", "-o", os.devnull, "-p", service, *fault], stderr=subprocess.PIPE) as tracer:
        try:
            assert b"attached" in tracer.stderr.readline()
            refused = pool.plimsoll("qedit", "1", "Tag", "1", status=1)
            assert not refused.stdout and "Input/output error" in refused.stderr
            pool.plimsoll("qedit", "1", "Tag", "2")
        finally:
            tracer.terminate()
