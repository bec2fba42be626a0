"""Inputs and outputs that are URLs, with a real curl and a real server."""
import os
import re
import signal
from pathlib import Path

import pytest

from harness import eventually
from runs import finished, held, submit
from web import Web

SECRET = "hunter2hunter2"

# Serves box://NAME from the folder `box` beside it.
PLUGIN = r"""#!/usr/bin/python3
import json, os, re, shutil, sys
if sys.argv[1] == "-classad":
    sys.exit(print('MultipleFileSupport = true\nPluginType = "FileTransfer"\nSupportedMethods = "crate,box"'))
assert os.path.exists(os.environ["_CONDOR_JOB_AD"])
with open(sys.argv[4], "w") as results:
    for url, local in re.findall(r'Url = "(.*?)"; LocalFileName = "(.*?)"', open(sys.argv[2]).read()):
        ends = ["BOX/" + url[6:].partition("?")[0], local]
        try:
            shutil.copy(*(ends[::-1] if "-upload" in sys.argv else ends))
            print("[ TransferSuccess = true ]", file=results)
        except OSError:
            print(f'[ TransferSuccess = false; TransferUrl = "{url}"; TransferError = "no way to {url}" ]',
                  file=results)
            sys.exit(1)
"""


@pytest.fixture
def web():
    with Web() as server:
        yield server


def add_plugin(plimsoll):
    plimsoll.write("box/in", "boxed\n")
    return plimsoll.write("plugin", PLUGIN.replace("BOX", str(plimsoll.work / "box")))


def test_inputs_arrive_by_their_last_names_and_do_not_come_back(plimsoll, web):
    web.files.update({"/a/one": b"1\n", "/elsewhere": b"2\n", "/typed": b"4\n"})
    web.faults["/two[1]"].append("/elsewhere")
    local = plimsoll.write("far away/three", "3\n")
    submit(plimsoll, "#!/bin/sh\ncat one two* three - > made\n", f"input = {web.url}/typed",
           f"transfer_input_files = {web.url}/a/one?token=x, {local.as_uri()}",
           f"transfer_common_input = {web.url}/two[1]")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert plimsoll.read("made") == "1\n2\n3\n4\n"
    assert {path.name for path in plimsoll.work.iterdir()} == {"far away", "made", "log", "job0.sh", "job0.sub"}


@pytest.mark.parametrize("fault", [503, "cut", "hang"])
def test_a_passing_fault_is_tried_again(plimsoll, web, fault):
    plimsoll.config.write_text("PLIMSOLL_URL_STALL_TIME = 1\n" if fault == "hang" else "")
    web.files["/data"] = b"whole\n"
    web.faults["/data"].append(fault)
    submit(plimsoll, "#!/bin/sh\ncat data\n", f"transfer_input_files = {web.url}/data", "output = out")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert plimsoll.read("out") == "whole\n"


@pytest.mark.parametrize("faults, subcode, cause, tries", [([404], 2, "404", 1), ([403], 13, "403", 1),
                                                           (["cut", "cut"], 5, "after 2 tries", 2)])
def test_a_failed_download_holds_the_job_and_keeps_its_secrets(plimsoll, web, faults, subcode, cause, tries):
    plimsoll.config.write_text("PLIMSOLL_URL_TRIES = 2\n")
    web.faults["/data"] += faults
    url = web.url.replace("//", f"//me:{SECRET}@") + f"/data?key={SECRET}"
    submit(plimsoll, "#!/bin/sh\ntouch ran\n", f"transfer_input_files = {url}")
    assert held(plimsoll, "HoldReasonCode", "HoldReasonSubCode") == f"13 {subcode}"
    reason = held(plimsoll, "HoldReason")
    assert f"{web.url}/data" in reason and cause in reason and len(web.asked) == tries
    eventually(lambda: "held" in plimsoll.read("log"))
    assert SECRET not in reason + plimsoll.read("log") + plimsoll("why", "1.0").stdout
    assert not (plimsoll.work / "ran").exists() and not (plimsoll.work / "data").exists()


def test_a_download_is_stopped_with_its_job_and_shows_no_secret_meanwhile(plimsoll, web):
    web.faults["/data"].append("hang")
    submit(plimsoll, "#!/bin/sh\n", f"transfer_input_files = {web.url}/data?key={SECRET}")
    eventually(web.hanging.is_set)
    eventually(lambda: "downloading its inputs" in plimsoll("why", "1.0").stdout)
    for process in Path("/proc").glob("[0-9]*"):
        try:
            assert f"key={SECRET}".encode() not in (process / "cmdline").read_bytes()
        except OSError:
            pass
    plimsoll("rm", "1")
    eventually(web.left.is_set, "curl to end")
    assert finished(plimsoll, "JobStatus") == ["3"]


def test_all_that_a_plugin_started_ends_if_its_guard_is_killed(plimsoll):
    plimsoll.write("plugin", f"#!/bin/sh\nsleep 1000 & echo $! >> {plimsoll.work}/pids; wait\n")
    submit(plimsoll, "#!/bin/sh\n", "transfer_input_files = box://in", "transfer_plugins = box=plugin")
    line = [int(eventually(lambda: (plimsoll.work / "pids").exists() and plimsoll.read("pids")))]
    for _ in ("plugin", "keeper", "worker", "guard"):
        line.append(int(Path(f"/proc/{line[-1]}/stat").read_text().rpartition(")")[2].split()[1]))
    os.kill(line[-1], signal.SIGKILL)
    eventually(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in line), "them to end")


def test_remaps_send_files_and_folders_to_urls(plimsoll, web):
    remaps = f"a = {web.url}/x/renamed?k=v; b = {web.url}/into/; d = {web.url}/tree; c = file://{plimsoll.work}/far/c"
    submit(plimsoll, "#!/bin/sh\nmkdir -p d/e; for f in a b c 'd/e/f g' stays; do echo $f > \"$f\"; done; echo said\n",
           f'transfer_output_remaps = "{remaps}"', f"output = {web.url}/said")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert web.files == {"/x/renamed": b"a\n", "/into/b": b"b\n", "/tree/e/f%20g": b"d/e/f g\n", "/said": b"said\n"}
    assert "/x/renamed?k=v" in web.asked
    assert (plimsoll.read("far/c"), plimsoll.read("stays")) == ("c\n", "stays\n")


@pytest.mark.parametrize("is_local", [False, True])
def test_output_destination_takes_all_that_would_have_come_back(plimsoll, web, is_local):
    place = plimsoll.base / "place"
    submit(plimsoll, "#!/bin/sh\necho 1 > made; echo 2; echo 3 >&2\n", "output = logs/out", "error = err",
           f"output_destination = {place.as_uri() if is_local else web.url}/$(Process)")
    assert finished(plimsoll, "ExitCode") == ["0"]
    arrived = {f"/0/{path.name}": path.read_bytes() for path in place.glob("0/*")} if is_local else web.files
    assert arrived == {"/0/made": b"1\n", "/0/out": b"2\n", "/0/err": b"3\n"}
    assert {path.name for path in plimsoll.work.iterdir()} == {"log", "job0.sh", "job0.sub"}


def test_an_output_that_cannot_be_uploaded_is_kept(plimsoll, web):
    web.faults["/result"].append(403)
    submit(plimsoll, "#!/bin/sh\necho dear > result\n", f"output_destination = {web.url}?key={SECRET}")
    code, reason = held(plimsoll, "HoldReasonCode", "HoldReason").split(" ", 1)
    assert code == "12" and "403" in reason and SECRET not in reason
    assert (Path(re.search(r"kept in (\S+)", reason)[1]) / "result").read_text() == "dear\n"


@pytest.mark.parametrize("line, is_local", [('transfer_output_remaps = "err = moved"', True),
                                            ("should_transfer_files = YES", True),
                                            ("output_destination = {url}", False), ("error = {url}/err", False)])
def test_run_and_tail_find_a_failed_jobs_errors_wherever_they_went(plimsoll, web, line, is_local):
    plimsoll.write("job.sub", f"shell = echo $(DOLLAR)((6 * 7))! >&2; exit 3\nerror = err\n"
                              f"{line.format(url=web.url)}\nqueue\n")
    done = plimsoll("run", "job.sub", status=None)
    assert done.returncode > 0 and "exit 3" in done.stdout and ("42!" in done.stdout + done.stderr or not is_local)
    done = plimsoll("tail", "-stderr", "1.0", status=None)
    assert done.returncode >= 0 and ("42!" in done.stdout) == is_local


@pytest.mark.parametrize("is_the_jobs", [False, True])
def test_a_plugin_serves_its_schemes_both_ways(plimsoll, is_the_jobs):
    plugin = add_plugin(plimsoll)
    plugin.chmod(0o644 if is_the_jobs else 0o755)
    plimsoll.config.write_text("" if is_the_jobs else f"FILETRANSFER_PLUGINS = {plugin}, /bin/false\n")
    submit(plimsoll, "#!/bin/sh\ncat in in > out\n", "transfer_input_files = box://in", "output_destination = box://.",
           "transfer_plugins = zip = absent; crate, box = plugin" if is_the_jobs else "")
    assert finished(plimsoll, "ExitCode") == ["0"]
    assert plimsoll.read("box/out") == "boxed\nboxed\n"


@pytest.mark.parametrize("body, cause", [
    (None, "no way to box://absent?..."),
    ("exit 0", "reported on 0 of 1 files"),
    (f"echo the token {SECRET} is stale >&2; exit 3", "status 3: the token ... is stale"),
    ("sleep 1000", "did not finish in 1 s"),
])
def test_a_plugin_that_fails_holds_the_job_with_the_cause(plimsoll, body, cause):
    plimsoll.config.write_text("MAX_FILE_TRANSFER_PLUGIN_LIFETIME = 1\n" if "finish" in cause else "")
    plimsoll.write("plugin", f"#!/bin/sh\n{body}\n") if body else add_plugin(plimsoll)
    submit(plimsoll, "#!/bin/sh\n", f"transfer_input_files = box://absent?t={SECRET}", "transfer_plugins = box=plugin")
    reason = held(plimsoll, "HoldReasonCode", "HoldReason")
    assert reason.startswith("13 ") and cause in reason and SECRET not in reason


def test_a_plugin_for_one_file_at_a_time_is_given_both_ends(plimsoll):
    plugin = plimsoll.write("plugin", '#!/bin/sh\n[ "$1" = -classad ] && exec echo \'SupportedMethods = "echo"\'\n'
                                      'echo "$1" > "$2"\n')
    plimsoll.config.write_text(f"FILETRANSFER_PLUGINS = {plugin}\n")
    submit(plimsoll, "#!/bin/sh\ncat b\n", "transfer_input_files = echo://a/b", "output = out")
    assert finished(plimsoll, "ExitCode") == ["0"] and plimsoll.read("out") == "echo://a/b\n"


@pytest.mark.parametrize("url, cause", [("box:///data", "FILETRANSFER_PLUGINS"), ("WEB/a/..", "does not end in a name"),
                                        ("WEB/.job.ad", "does not end in a name")])
def test_a_url_that_cannot_be_an_input_is_explained(plimsoll, web, url, cause):
    submit(plimsoll, "#!/bin/sh\n", f"transfer_input_files = {url.replace('WEB', web.url)}")
    assert cause in held(plimsoll, "HoldReason")
