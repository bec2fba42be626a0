"""Running plimsoll's commands, and reading their ads."""
import os
import subprocess
import warnings
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Iterable, Optional, Union

from classad2 import ClassAd, ExprTree

from .lazy_ad import LazyAd

real: Any = import_module("htcondor2")

Constraint = Union[str, bool, ExprTree, None]

LINKS = Path(__file__).resolve().parents[2] / "condor"


def failure(message: str) -> Exception:
    exception: Exception = real.HTCondorException(message)
    return exception


def failure_of(done: "subprocess.CompletedProcess[str]") -> Exception:
    return failure(done.stderr.strip() or f"{done.args[0]} ended with status {done.returncode}")


def start(command: str, *args: object, stderr: Union[int, IO[str]] = subprocess.PIPE) -> "subprocess.Popen[str]":
    try:
        return subprocess.Popen([os.fspath(LINKS / f"condor_{command}"), *map(str, args)], stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, stderr=stderr, encoding="utf-8", errors="replace")
    except OSError as error:
        raise failure(f"cannot run condor_{command}: {error}") from error


def run(command: str, *args: object, text: str = "", check: bool = True) -> "subprocess.CompletedProcess[str]":
    with start(command, *args) as process:
        stdout, stderr = process.communicate(text)
    done = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
    if check and done.returncode:
        raise failure_of(done)
    return done


def warn_of(stderr: str) -> None:
    """For a method that the user has called."""
    if "warning" in stderr:
        warnings.warn(f"Submit succeeded with warning: {stderr.strip()}", UserWarning, stacklevel=3)


def flag(name: str, value: object) -> list[object]:
    return [] if value is None or str(value) == "" else [name, value]


def read_ads(command: str, *args: object, constraint: Constraint = None,
             projection: Optional[Iterable[str]] = None) -> list[ClassAd]:
    if isinstance(projection, str):
        raise TypeError("projection must be a list")
    words = ["-long:new", *args, *flag("-constraint", constraint), *flag("-attributes", ",".join(projection or ()))]
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as stderr:
        # Each ad is a line, and is taken while the command writes the next.
        with start(command, *words, stderr=stderr) as process:
            ads = [LazyAd(line) if LazyAd.suits(line) else ClassAd(line)
                   for line in process.stdout or () if line[0] == "["]
        if process.returncode:
            stderr.seek(0)
            raise failure_of(subprocess.CompletedProcess(process.args, process.returncode, "", stderr.read()))
    return ads


class Partial:
    """A class that has only some of the methods of HTCondor's."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"plimsoll's {type(self).__name__} has no {name}")
