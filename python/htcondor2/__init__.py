"""Stands before HTCondor's own htcondor2 on the path, and gives way to it once it has been pointed at plimsoll."""
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec


def _load_real_package() -> None:
    here = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if os.path.realpath(folder) != here])
    if spec is None or spec.loader is None:
        raise ModuleNotFoundError("plimsoll's overlay needs HTCondor's own htcondor2: pip install htcondor",
                                  name=__name__)
    package = sys.modules[__name__] = module_from_spec(spec)

    # Finding no config, it would warn and set CONDOR_CONFIG, which would hide plimsoll's own from our commands.
    is_named = "CONDOR_CONFIG" in os.environ
    os.environ.setdefault("CONDOR_CONFIG", "ONLY_ENV")
    try:
        spec.loader.exec_module(package)
    finally:
        if not is_named:
            del os.environ["CONDOR_CONFIG"]

    from plimsoll_htcondor import install
    install()


_load_real_package()
