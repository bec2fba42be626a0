"""plimsoll installs in a bare Debian 12, from its package and from a clone, and runs for an ordinary user."""
import os
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from harness import PEERS, PLIMSOLL, ROOT

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]
HEAD = subprocess.run("git rev-parse HEAD:demo", shell=True, cwd=ROOT, capture_output=True)
needs_git = pytest.mark.skipif(HEAD.returncode != 0, reason="this tree is not a repository that git will read")


class BareDebian:
    def __init__(self, root):
        self.root = root
        subprocess.run([PEERS / "debian", "new", root], check=True)

    def __call__(self, user, script, status=0):
        done = subprocess.run([PEERS / "debian", "in", self.root, user, "bash", "-ec", script], text=True,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        assert done.returncode == status, f"{script}: exit {done.returncode}\n{done.stdout}"
        return done.stdout

    def clone(self):
        subprocess.run(["git", "clone", "--quiet", "--no-hardlinks", ROOT, self.root / "root/plimsoll"], check=True)

    def runs_the_example(self, prefix):
        said = self("ada", f"""
            cp {prefix}/share/doc/plimsoll/examples/first/memory.sub .
            plimsoll run memory.sub || echo "run exited with $?"
            plimsoll release 1.2 --memory 512MB
            PATH={prefix}/libexec/plimsoll/condor:$PATH
            condor_wait memory.log
            condor_history -af:j Owner ExitCode RequestMemory | sort
            plimsoll off""")
        assert "2 succeeded, 1 held" in said and "run exited with 1" in said
        assert "1.0 ada 0 128\n1.1 ada 0 256\n1.2 ada 0 512\n" in said


@pytest.fixture
def debian():
    folder = Path(tempfile.mkdtemp(prefix="plimsoll-debian.", dir="/var/tmp"))
    try:
        yield BareDebian(folder / "root")
    finally:
        shutil.rmtree(folder)


def package(kind, folder):
    done = subprocess.run([ROOT / "packaging/build", "--from", PLIMSOLL.parent, "--to", folder, kind],
                          check=True, text=True, stdout=subprocess.PIPE)
    return Path(done.stdout.strip())


def test_the_packages(debian):
    static, deb = (package(kind, debian.root / "tmp").name for kind in ("static", "deb"))
    assert debian("ada", f"/tmp/{static} guard --memory 64MB -- echo guarded") == "guarded\n"

    debian("root", f"apt-get update; apt-get install -y --no-install-recommends /tmp/{deb}")
    assert debian("root", "dpkg --verify plimsoll") == ""
    debian.runs_the_example("/usr")

    debian("root", "dpkg --purge plimsoll")
    assert not list((debian.root / "usr").rglob("*plimsoll*"))


@needs_git
def test_the_source_tarball_holds_its_spec(plimsoll, tmp_path):
    version = plimsoll("--version").stdout.split()[1]
    with tarfile.open(package("source", tmp_path)) as tarball:
        assert f"plimsoll-{version}/CMakeLists.txt" in tarball.getnames()
        spec = tarball.extractfile(f"plimsoll-{version}/plimsoll.spec").read().decode()
    assert f"Version:        {version}\n" in spec


@needs_git
def test_the_readme_from_a_clone(debian):
    debian.clone()
    assert "2 succeeded, 1 held" in debian("root", "cd plimsoll; ./demo")
    debian("root", "cd plimsoll; cmake --install build/demo")
    debian.runs_the_example("/usr/local")

    # What ./test installs, and a few tests of each kind on the objects that the demo has compiled.
    debian("root", """
        cd plimsoll
        scripts/install-deps build test lint
        cmake -DPLIMSOLL_TESTS=ON build/demo
        cmake --build build/demo --target unit_base_text
        ctest --test-dir build/demo --output-on-failure --no-tests=error -R '^(unit/base_text|system/manual)$'""")


@needs_git
@pytest.mark.skipif(not os.environ.get("PLIMSOLL_TEST_BARE"), reason="runs all of ./test again: PLIMSOLL_TEST_BARE=1")
def test_all_the_tests_from_a_clone(debian):
    debian.clone()
    assert "== all passed" in debian("root", "cd plimsoll; ./test")
