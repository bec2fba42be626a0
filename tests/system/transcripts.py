"""The scripts in tests/clients, which call the condor_* commands as workflow managers do."""
from harness import PATIENCE_S, TESTS

FOLDER = TESTS / "clients"
NAMES = sorted(path.stem for path in FOLDER.glob("*.sh") if path.stem != "common")
CONFIG = "NUM_CPUS = 2\nMEMORY = 2048\nDAGMAN_USE_STRICT = 0\nSCHEDD_INTERVAL = 2\n"


def command(name):
    script = "".join((FOLDER / f"{part}.sh").read_text() for part in ("common", name))
    return ["timeout", str(PATIENCE_S), "sh", "-c", script]


def transcript(done, work):
    return (done.stdout + done.stderr).replace(str(work), ".")
