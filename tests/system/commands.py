"""The commands and their flags, as the program's own help gives them."""
import functools
import re
import subprocess

from harness import PLIMSOLL


@functools.cache
def help_of(*command):
    return subprocess.run([PLIMSOLL, "help", *command], check=True, text=True, capture_output=True).stdout


def commands():
    return re.findall(r"^  (\S+)", help_of(), re.M)


def flags_of(command):
    return re.findall(r"^  (--?[\w-]+)", help_of(command), re.M)
