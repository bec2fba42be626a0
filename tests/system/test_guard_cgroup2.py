"""Cgroup v2, and swap under both meters, on a real kernel in QEMU. One boot runs every case."""
import re
import subprocess

import pytest

from harness import PEERS, PLIMSOLL, build_hog

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

GUILTY = ["single", "threads", "thp", "steady", "tree", "daemon", "populate", "memfd"]

# `delegated` does what systemd does for a unit with Delegate=: a cgroup that nobody owns, with one process in it.
PRELUDE = """\
root=/sys/fs/cgroup unit=/sys/fs/cgroup/unit
echo +memory >$root/cgroup.subtree_control
mkdir $unit && chown nobody $unit $unit/cgroup.procs $unit/cgroup.subtree_control
delegated() { sh -c 'echo $$ >/sys/fs/cgroup/unit/cgroup.procs; exec su nobody -c "$0"' "$1"; }
guard() { delegated "exec plimsoll guard -v --memory 32 $*"; }
leftovers() { echo "left: $(find $unit -mindepth 1 -type d)$(cat $unit/cgroup.subtree_control $unit/cgroup.procs)."; }
await() { until eval "$1"; do sleep 0.05; done; }
"""

POOL = """\
export PLIMSOLL_HOME=/tmp/pool; cd /tmp
printf 'executable = /bin/hog\\narguments = $(size)\\nrequest_memory = 128\\nqueue size in 1, 150, 2\\n' >job.sub
delegated 'exec plimsoll serve --stay' &
await '[ -s /tmp/pool/pool.pid ]'
su nobody -c 'plimsoll run job.sub; plimsoll status; plimsoll off'; wait"""

# The second job must wait for the first one's room, in the middle of one large read.
WAITING = """\
export PLIMSOLL_HOME=/tmp/waiting CONDOR_CONFIG=/tmp/small; cd /tmp; printf 'MEMORY = 256\\nNUM_CPUS = 2\\n' >small
printf '#!/bin/sh\\nuntil [ -e gate ]; do sleep 0.05; done\\n' >first
printf '#!/bin/sh\\ndd if=/dev/zero of=/dev/null bs=200M count=1\\n' >second; chmod +x first second
printf 'executable = $(job)\\nrequest_memory = 128, 256\\nerror = $(job).err\\nlog = log\\n' >two.sub
echo 'queue job in first, second' >>two.sub
echo PLIMSOLL_GROW_WAIT = 600 >>small
delegated 'exec plimsoll serve --stay' &
await '[ -s /tmp/waiting/pool.pid ]'
su nobody -c 'plimsoll submit two.sub'
await 'grep -qs "(dd) t" /proc/[0-9]*/stat'; touch gate
su nobody -c 'plimsoll wait log; plimsoll history -af NumJobStarts; plimsoll off'; wait; cat second.err"""

CASES = {
    **{variant: f"guard hog --variant {variant} 64 600" for variant in GUILTY},
    "cow-write": "guard hog --variant cow-write 20 600",
    "burst": "guard hog --park 30,0.3 64 600",
    "cow": "guard hog --variant cow 20 0.2",
    "vfork": "guard hog --variant vfork 24 0.2",
    "near": "guard hog --hold spin 30 0.2",
    "many": "guard hog --variant tree --workers 30 16 0.2",
    "file cache": "mkdir /mnt; mke2fs -F /dev/ram1 >/dev/null; mount /dev/ram1 /mnt; chmod 777 /mnt\n"
                  "guard env TMPDIR=/mnt hog --variant file 64 0.2",
    "root": "plimsoll guard -v cat /proc/self/cgroup; find $root -name 'plimsoll*'",
    "crowded": "delegated 'plimsoll guard -v true; true'",
    "backstop": "guard \"sh -c 'kill -STOP \\$PPID; touch /tmp/stopped; exec hog 400 600'\" &\n"
                "unthrottle() { echo max | tee $unit/plimsoll-[0-9]*/memory.high >/dev/null; }\n"
                "await '[ -e /tmp/stopped ] && unthrottle &&"
                " grep -q \"^populated 0\" $unit/plimsoll-[0-9]*/cgroup.events'\n"
                "kill -CONT $(cat $unit/plimsoll-guards/cgroup.procs); wait $!",
    "killed": "guard \"sh -c 'setsid sleep 600 & kill -KILL \\$PPID; wait'\"\n"
              "await 'grep -q \"^populated 0\" $unit/cgroup.events'",
    "pool": POOL,
    "waiting": WAITING,
    "alarm": "guard hog --hold spin --park 30,600 64 600 &\n"
             "await 'grep -qs ^[0-9] $unit/plimsoll-[0-9]*/memory.high'; cat $unit/plimsoll-[0-9]*/memory.high\n"
             "kill $(cat $unit/plimsoll-[0-9]*/cgroup.procs); wait $!",
    "swap cgroup": "mkswap /dev/ram0; swapon /dev/ram0; echo 20M >$unit/memory.max; guard hog 40 600",
    "swap procfs": "guard --meter procfs hog 40 600",
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    """Each case's output, by name."""
    script = tmp_path_factory.mktemp("guest") / "script"
    script.write_text(PRELUDE + "".join(f"echo '== {name}'\n{commands}\necho status $?; leftovers\n"
                                        for name, commands in CASES.items()))
    subprocess.run([PEERS / "guest", "install"], check=True)
    console = subprocess.run([PEERS / "guest", "run", script, PLIMSOLL, build_hog()], check=True,
                             text=True, errors="replace", stdout=subprocess.PIPE).stdout
    return dict(re.findall(r"== (.+)\n((?:(?!== ).*\n)*)", console))


@pytest.mark.parametrize("case", [*GUILTY, "cow-write", "burst", "backstop", "swap cgroup"])
def test_killed(said, case):
    assert "the meter is cgroup v2" in said[case]
    assert "over its limit of 32 MB" in said[case] and "status 137" in said[case]


@pytest.mark.parametrize("case", ["cow", "vfork", "near", "many", "file cache"])
def test_spared(said, case):
    assert "the meter is cgroup v2" in said[case] and "status 0" in said[case]


def test_procfs_counts_swap(said):
    assert "the meter is procfs" in said["swap procfs"] and "over its limit of 32 MB" in said["swap procfs"]


def test_a_pool_in_a_delegated_cgroup(said):
    assert "cgroup v2" in said["pool"] and "memory limit of 128 megabytes" in said["pool"]


def test_a_job_that_waits_for_room_reads_all_that_it_asked_for(said):
    assert "1\n1\n" in said["waiting"] and "1+0 records in" in said["waiting"]


def test_the_kernel_watches_a_job_that_sits_near_its_limit(said):
    assert 32 << 20 <= int(re.search(r"^\d+$", said["alarm"], re.M)[0]) < 40 << 20


def test_the_root_cgroup_needs_no_leaf(said):
    assert re.findall(r"\S*/plimsoll-", said["root"]) == ["0::/plimsoll-"]


def test_a_cgroup_shared_with_others_is_left_alone(said):
    assert "the meter is procfs: /sys/fs/cgroup/unit holds other processes too" in said["crowded"]


def test_nothing_is_left_behind_even_by_a_killed_guard(said):
    assert [case for case in CASES if "left: .\n" not in said[case]] == []
