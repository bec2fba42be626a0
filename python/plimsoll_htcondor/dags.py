"""Submit.from_dag, whose options are the flags of condor_submit_dag."""
from pathlib import Path
from typing import Any, Mapping, Optional, Union

from .commands import failure, real, run, warn_of

# The options whose flag has another name.
FLAGS = {"batchname": "batch-name", "configfile": "config", "debuglevel": "debug", "getfromenv": "include_env",
         "addtoenv": "insert_env", "appendfile": "insert_sub_file", "savefile": "load_save", "postrun": "alwaysrunpost",
         "outfiledir": "outfile_dir", "importenv": "import_env", "updatesubmit": "update_submit",
         "suppressnotification": "suppress_notification", "recurse": "do_recurse", "dagmanpath": "dagman",
         "dorecov": "dorecovery", "appendlines": "append", "batchid": "batch-id", "dumprescuedag": "dumprescue",
         "runvalgrind": "valgrind"}
# The options that are commands of the manager's submit file.
COMMANDS = {"acctgroup": "accounting_group", "acctgroupuser": "accounting_group_user"}
# The flags that take no value, each with its opposite if it has one.
SWITCHES = {"force": None, "import_env": None, "update_submit": None, "usedagdir": None, "dorecovery": None,
            "allowversionmismatch": None, "verbose": None, "do_recurse": None, "alwaysrunpost": "dontalwaysrunpost",
            "suppress_notification": "dont_suppress_notification", "dumprescue": None, "valgrind": None}


def words_of(option: str, value: Union[int, bool, str]) -> list[object]:
    if not isinstance(option, str) or not isinstance(value, (int, str)):
        raise TypeError("options must map strings to int, bool, or str")
    name = FLAGS.get(option.lower(), option.lower())
    if name in COMMANDS:
        return ["-append", f"{COMMANDS[name]} = {value}"]
    if name not in SWITCHES:
        return [f"-{name}", int(value) if isinstance(value, bool) else value]
    text = str(value).lower()
    if text not in ("true", "false") and not text.isdecimal():
        raise TypeError(f"option {option} value needs to be a bool")
    chosen = name if text == "true" or text.isdecimal() and int(text) else SWITCHES[name]
    return [f"-{chosen}"] if chosen else []


def from_dag(filename: Union[str, Path], options: Optional[Mapping[str, Union[int, bool, str]]] = None) -> Any:
    if not Path(filename).exists():
        raise failure(f"{filename} does not exist")
    words = [word for option, value in (options or {}).items() for word in words_of(option, value)]
    warn_of(run("submit_dag", "-no_submit", *words, "--", filename).stderr)
    return real.Submit(Path(f"{filename}.condor.sub").read_text(encoding="utf-8"))
