"""One pool on a shared filesystem, used from two hosts. Each host is a set of namespaces with a FUSE mount."""
import os
import signal
import subprocess

import pytest

from harness import PATIENCE_S, PLIMSOLL, build_peer, eventually
from processes import helpers, is_alive, kill
from runs import GATED, finished, starts, submit

needs_fuse = pytest.mark.skipif(not os.path.exists("/dev/fuse"), reason="this kernel has no FUSE")

ENTER = """set -e; hostname "$1"; mount --bind "$2" "$3"; mount --bind "$4" /proc/sys/kernel/random/boot_id
shift 4; exec "$@"
"""


class Host:
    """With a mount of its own it sees no other host's locks or sockets, as under Lustre's localflock."""

    def __init__(self, plimsoll, name, mount):
        self.plimsoll, self.name, self.mount = plimsoll, name, mount
        self.boot_id = plimsoll.write(f"{name}.boot", mount.name)

    def __call__(self, *args, status=0):
        done = subprocess.run(["unshare", "--mount", "--uts", "sh", "-c", ENTER, "-", self.name, self.mount,
                               self.plimsoll.home, self.boot_id, PLIMSOLL, *args], env=self.plimsoll.env,
                              cwd=self.plimsoll.work, text=True, capture_output=True, timeout=PATIENCE_S)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done


@pytest.fixture
def hosts(plimsoll, request):
    mounts = [plimsoll.base / name for name in (["one", "one"] if request.param == "locks" else ["one", "two"])]
    for folder in {plimsoll.home, plimsoll.base / "export", *mounts}:
        folder.mkdir()
    for mount in set(mounts):
        subprocess.run(["bindfs", "-o", "attr_timeout=0,entry_timeout=0", plimsoll.base / "export", mount], check=True)
    pair = [Host(plimsoll, name, mount) for name, mount in zip(["login1", "login2"], mounts)]
    plimsoll.write("job.sh", GATED)
    plimsoll.write("job.sub", f"executable = job.sh\narguments = 0\nenvironment = HERE={plimsoll.work}\nqueue\n")
    yield pair
    plimsoll.write("go", "")
    for host in pair:
        host("off", "-fast", status=None)
    for mount in set(mounts):
        subprocess.run(["umount", "--lazy", mount], check=True)


def stop_service(plimsoll):
    service = int((plimsoll.base / "export" / "pool.pid").read_text())
    os.kill(service, signal.SIGSTOP)
    for keeper in helpers(plimsoll, "pool-keeper"):
        kill(keeper)
    return service


def age_claim(plimsoll):
    os.utime(plimsoll.base / "export" / "pool.host", (1, 1))


@pytest.mark.full
@needs_fuse
@pytest.mark.parametrize("hosts", ["no locks"], indirect=True)
def test_a_running_pool_is_read_from_any_host_and_moves_once_it_is_off(plimsoll, hosts):
    first, second = hosts
    first("submit", "job.sub")
    eventually(lambda: second("q", "-af", "JobStatus").stdout == "2\n", "the job to be seen running")
    assert "running on the host login1" in second("submit", "job.sub", status=1).stderr
    plimsoll.write("go", "")
    finished(second, "ExitCode")
    first("off")
    assert "1 succeeded" in second("run", "job.sub").stdout


@pytest.mark.full
@needs_fuse
@pytest.mark.parametrize("hosts", ["locks", "no locks"], indirect=True)
def test_a_killed_service_is_replaced_from_another_host_once_its_jobs_have_ended(plimsoll, hosts):
    first, second = hosts
    first("submit", "job.sub")
    [(_, _, guard)] = starts(plimsoll, at_least=1)
    kill(stop_service(plimsoll))
    age_claim(plimsoll)
    assert second("q", "-af", "ProcId").stdout == "0\n"
    assert "has jobs on the host login1" in second("submit", "job.sub", status=1).stderr
    plimsoll.write("go", "")
    eventually(lambda: not is_alive(guard), "the guard to go")
    second("reconfig")
    assert finished(second, "ExitCode") == ["0"] and len(starts(plimsoll)) == 1


@pytest.mark.full
@needs_fuse
@pytest.mark.parametrize("hosts", ["no locks"], indirect=True)
def test_a_stalled_service_ends_when_it_finds_its_pool_taken(plimsoll, hosts):
    first, second = hosts
    first("serve", "--detach", "--stay")
    eventually(lambda: list((plimsoll.base / "export").glob("live/*")), "the spare guard")
    service = stop_service(plimsoll)
    (plimsoll.base / "export" / "pool.host").unlink()
    plimsoll.write("go", "")
    assert "1 succeeded" in second("run", "job.sub").stdout
    os.kill(service, signal.SIGCONT)
    eventually(lambda: not is_alive(service), "the first service to end")
    assert "1 succeeded" in second("run", "job.sub").stdout


def test_a_pool_works_where_no_socket_can_be_made(plimsoll):
    plimsoll.env["LD_PRELOAD"] = str(build_peer("no_sockets", "-shared", "-fPIC"))
    plimsoll.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    submit(plimsoll, GATED)
    starts(plimsoll, at_least=1)
    if not (plimsoll.home / "pool.socket").is_file():
        pytest.skip("this program is linked statically")
    kill(int((plimsoll.home / "pool.pid").read_text()))
    plimsoll("reconfig")
    plimsoll.write("go", "")
    assert finished(plimsoll, "ExitCode") == ["0"] and len(starts(plimsoll)) == 1
