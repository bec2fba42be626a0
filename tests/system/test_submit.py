"""submit: what the recorded cases leave out. That is a real submit, the deltas, and other inputs than theirs."""
import contextlib
import os
import random
import re

import pytest

from dry_runs import SCRIPT, column, dry_run, read_jobs
from harness import SHARED, condor_tool


def test_standard_output_is_htcondors(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\nhold = true\nrequest_memory = 100\n"
                              "retry_request_memory = RequestMemory + 0.5 GB\nqueue 2\n"
                              "executable = /bin/false\nqueue\n")
    done = plimsoll("submit", "job.sub")
    assert done.stdout == "Submitting job(s)...\n2 job(s) submitted to cluster 1.\n1 job(s) submitted to cluster 2.\n"
    assert "Memory for job 1.0: 100 MB, then 612 MB, 1.1 GB" in done.stderr
    assert plimsoll("submit", "-terse", "job.sub").stdout == "3.0 - 3.1\n4.0 - 4.0\n"
    assert "\n** Proc 5.0:\nArguments = " in plimsoll("submit", "-", input="executable = /bin/true\nhold = true").stdout
    no_file = plimsoll("submit", "-terse", "executable=/bin/true", "hold=true", "-queue", "x", "in", "a b")
    assert no_file.stdout == "6.0 - 6.1\n"
    assert len(plimsoll("q", "-af", "ProcId").stdout.split()) == 9


@pytest.mark.parametrize("line, cause", [
    ("executable = absent.sh", "absent.sh: No such file"),
    ("executable = dos.sh", "CRLF"),
    ("log = nowhere/job.log", "does not exist"),
    ("output = run$(Process)/out", "run1/ does not exist"),
    ("error = run0", "Is a directory"),
    ("input = absent.txt", "absent.txt: No such file"),
    ("transfer_input_files = dos.sh, run$(Process)", "run1: No such file"),
    ("log = http://127.0.0.1/log", "not a URL"),
    ("output_destination = results", "must be a URL"),
    ("universe = docker", "needs docker_image"),
    ("universe = java", "main class"),
    ("container_image = image.sif", "image.sif: No such file"),
    ("container_image = debian:12", "begins with docker://"),
    ("mount_under_scratch = /data", "in no container"),
    ("universe = parallel", "several machines"),
    ("aws_access_key_id_file = key", "storage keys"),
    ("request_memory = 2GiB", "KB, MB, GB and TB"),
    ("retry_request_memory_max = 1 +", "retry_request_memory_max"),
    ("periodic_hold = MemoryUsage > \u201c5\u201d", "typographic quote"),
    ("queue\u00a02", "space"),
    ("queue 90000000 in (a b c)", "more than 100000000 jobs"),
])
def test_a_mistake_is_placed_and_nothing_is_queued(plimsoll, line, cause):
    plimsoll.write("dos.sh", "#!/bin/sh\r\n")
    plimsoll.write("run0/keep", "")
    plimsoll.write("job.sub", f"executable = /bin/true\nretry_request_memory_increase = 1GB\n{line}\nqueue 2\n")
    done = plimsoll("submit", "job.sub", status=1)
    assert "job.sub:3:" in done.stderr and cause in done.stderr
    assert done.stdout == plimsoll("q", "-af", "ProcId").stdout == plimsoll("history", "-af", "ProcId").stdout == ""


def test_file_checks_can_be_skipped_and_what_is_ignored_is_said(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\ninput = later\nnotification = Error\nhold = true\nqueue 3\n")
    assert plimsoll("submit", "-disable", "job.sub").stderr.count("does not send mail") == 1


def test_a_job_loses_what_only_an_earlier_one_had(plimsoll):
    jobs = dry_run(plimsoll, 'arguments = $(a)\npriority = $(p)\nhold = $(h)\n'
                             'queue h,p,a from (\ntrue,5,old\nfalse,,"new"\n)\n'
                             "+Late = 1\nhold =\nqueue")
    assert column(jobs, "Args") == ['"old"', None, None]
    assert column(jobs, "Arguments") == [None, '"new"', '""']
    assert column(jobs, "JobPrio") == ["5", "0", "0"]
    assert column(jobs, "HoldReasonCode") == ["15", None, None]
    assert column(jobs, "Late") == [None, None, "1"]


def test_what_depends_on_a_changing_command_changes_too(plimsoll):
    plimsoll.write("a/in", "x")
    plimsoll.write("b/in", "x" * 5000)
    jobs = dry_run(plimsoll, "log = log\ninput = in\n+RequestCpus = $(n)\nqueue initialdir,n from (\na 1\nb 2\n)")
    assert column(jobs, "UserLog") == [f'"{plimsoll.work}/{name}/log"' for name in "ab"]
    assert column(jobs, "DiskUsage") == ["2", "6"]
    assert ["TARGET.Cpus" in text for text in column(jobs, "Requirements")] == [False, True]


CHOICES = {"universe": ["", "local"], "initialdir": ["a", "b"], "input": ["", "in"], "arguments": ["", "in", '"x"'],
           "transfer_input_files": ["", "in"], "should_transfer_files": ["", "yes"], "log": ["", "log"],
           "request_memory": ["", "1G", "RequestCpus*9"], "retry_request_memory_increase": ["", "7"],
           "request_cpus": ["1", "2"], "request_disk": ["", "1G,2G"], "request_gpus": ["", "1"],
           "request_foo": ["", "1"], "transfer_executable": ["", "false"], "max_retries": ["", "1"],
           "dagman_log": ["", "nodes"], "nice_user": ["", "true"], "kill_sig": ["", "2"],
           "max_job_retirement_time": ["", "5"]}


@pytest.mark.parametrize("seed", range(12))
def test_a_job_among_others_is_as_it_would_be_alone(plimsoll, seed):
    chance = random.Random(seed)
    plimsoll.write("a/in", "x")
    plimsoll.write("b/in", "x" * 5000)
    plimsoll.write("b/job.sh", "x" * 3000)
    common = "".join(f"{name} = {chance.choice(values)}\n" for name, values in CHOICES.items())
    varied = chance.sample(sorted(CHOICES), 3)
    rows = [[chance.choice(CHOICES[name]) for name in varied] for _ in range(4)]
    plimsoll.write("rows", "".join("\x1f".join(row) + "\x1f\n" for row in rows))
    together = dry_run(plimsoll, f"{common}queue {','.join(varied)},rest from rows")
    alone = [dry_run(plimsoll, common + "".join(f"{name} = {value}\n" for name, value in zip(varied, row)))[0]
             for row in rows]
    for job in together + alone:
        del job["procid"], job["qdate"], job["enteredcurrentstatus"]
    assert together == alone


def test_a_delta_holds_only_what_differs(plimsoll):
    dry_run(plimsoll, "output = $(Cluster).$(Process)\nerror = $(Cluster)\nrequest_memory = $(m)\nqueue m in 1G,1024")
    assert plimsoll.read("out").split("\n\n")[1] == 'Out="1.1"\nProcId=1'


def test_automatic_memory_knows_the_size_of_the_input(plimsoll):
    for name, size in ("in", 1), ("data/a", 20), ("both", 300), ("named", 4000):
        plimsoll.write(name, "x" * size)
    text = "input = in\ntransfer_input_files = data, both\narguments = both --from=named absent 7 data\n"
    jobs = dry_run(plimsoll, text + "request_memory = $(m)\nqueue m in auto 128")
    assert column(jobs, "PlimsollAutoMemory") == ["true", None]
    assert column(jobs, "PlimsollInputBytes") == ["4321", None]
    assert column(dry_run(plimsoll, ""), "PlimsollAutoMemory") == ["true"]
    plimsoll.config.write_text("JOB_DEFAULT_REQUESTMEMORY = 128\n")
    assert column(dry_run(plimsoll, ""), "PlimsollAutoMemory") == [None]


@pytest.mark.parametrize("text, step", [
    ("request_memory = 1GB\nretry_request_memory = RequestMemory + 1.5 GB",
     "EVALSET RequestMemory RequestMemory + 1536"),
    ("request_cpus = 2\nrequest_memory = RequestCpus * 100\nretry_request_memory = 1GB", "SET RequestMemory 1024"),
])
def test_steps_that_htcondor_refuses_or_drops(plimsoll, text, step):
    assert dry_run(plimsoll, text)[0]["transformbody_requestmemory"].endswith(f'\x1e{step}"')


@pytest.mark.parametrize("separator", ",;\t")
def test_items_as_people_save_them(plimsoll, separator):
    plimsoll.write("rows.csv", "\ufeffname,size\r\nÅ b,1\r\n \r\n\r\nc , 2".replace(",", separator))
    jobs = dry_run(plimsoll, '+Row = "$(name)|$(size)"\nqueue from table rows.csv')
    assert column(jobs, "Row") == ['"Å b|1"', '"c|2"']


@pytest.mark.parametrize("statement, rows, status, cause", [
    ("from table", "Samples of May\na,b\n1,2\n", 1, "title"),
    ("from table", "Samples (May),\na,b\n", 1, "title"),
    ("a,b from", "1,2\r3,4\r", 1, "carriage return"),
    ("a,b from", "1,2\n".encode("utf-16"), 1, "UTF-16"),
    ("a,b from", "1;2\n", 0, "semicolons"),
    ("a,b from", "1\u00a02\n", 0, "space"),
])
def test_items_that_were_saved_in_another_way(plimsoll, statement, rows, status, cause):
    plimsoll.write("rows.csv", rows)
    plimsoll.write("job.sub", f"executable = /bin/true\nqueue {statement} rows.csv\n")
    assert cause in plimsoll("submit", "-dry-run", "out", "job.sub", status=status).stderr


def test_many_queue_statements_share_a_cluster(plimsoll):
    jobs = dry_run(plimsoll, "".join(f"arguments = {i}\nqueue\n" for i in range(2000)))
    assert column(jobs, "ProcId") == [str(i) for i in range(2000)] and jobs[-1]["args"] == '"1999"'


VARIED = """
universe = local | kill_sig = 2 | remove_kill_sig = sigusr1
requirements = Memory > 5 && OpSys == "X" | request_cpus = 2 | should_transfer_files = no | rank = a || b
request_gpus = 1 | require_gpus = a || b | gpus_minimum_memory = 4G | gpus_minimum_runtime = 11.2 | request_foo = 2
request_memory = 1G, 2G, RequestMemory * 2 | request_cpus = undefined
request_disk = 1G, 2G | RequestMemory = .5g
request_memory = 1G | retry_request_memory_increase = 1G | retry_request_memory_max = RequestCpus * 4000
max_retries = 1 + 1 | retry_until = 1 + 2 | success_exit_code = 2 | on_exit_remove = a ? b : c
nice_user = true | project_name = p | description = "d" | batch_name = "b" | notification = start | prio = 1.5
accounting_group_user = u | job_lease_duration = 5 | leave_in_queue = JobStatus == 4 | allowed_job_duration = 60*2
stdin = job.sh | output = o | stream_output = true | error = e | transfer_error = false | log = l | log_xml = 1
when_to_transfer_output = on_exit_or_evict | transfer_input_files = "job.sh," | transfer_output_remaps = a=b
shell = echo "a b" > 'c'
transfer_executable = false | executable = absent | image_size = 5
environment = A=1;B=2 x; C="q" | getenv = TZ, !path, LC_*
arguments = a\\"b $(JobId) $(SUBMIT_FILE) $(OPSYS) $(IsLinux) $(YEAR) | Step = 7 | +S = $(Step)
+A = "$(a)/$(b)/$(c)" | queue a b c from ( | 1,,3 | 1 , 2 ,3,4 | # no | ,2 | )
+A = "$(a) $(Row)" | n = 2 | queue $(n) * 1 a in [1] (x y z)
queue MY.A, request_memory from ( | 1 2G | 2 3G | )
hold = yes
arguments = "a" b
should_transfer_files = no | when_to_transfer_output = on_exit
kill_sig = INT
queue 3 # three
""".strip().split("\n")

NOT_COMPARED = {"qdate", "enteredcurrentstatus", "owner", "condorversion", "condorplatform", "filesystemdomain",
                "plimsollautomemory", "plimsollinputbytes"}


def both_answers(plimsoll, ignored=frozenset(), options=()):
    """The jobs of job.sub, or None for a refusal: from HTCondor, then from us."""
    environment = {**plimsoll.env, "CONDOR_CONFIG": "/dev/null", "PEERS": os.environ.get("PEERS", "/var/tmp/peers")}
    arguments = ["-dry-run", "out", *options, "job.sub"]
    for submit in (lambda: condor_tool("condor_submit", *arguments, cwd=plimsoll.work, env=environment),
                   lambda: plimsoll("submit", *arguments, status=None)):
        plimsoll.write("out", "")
        yield None if submit().returncode else [
            {name: value for name, value in job.items() if name not in NOT_COMPARED | ignored}
            for job in read_jobs(plimsoll.read("out"))]


@pytest.mark.full
def test_whole_ads_are_htcondors(plimsoll):
    plimsoll.write("job.sh", SCRIPT)
    for case in VARIED:
        plimsoll.write("job.sub", "executable = job.sh\n" + case.replace(" | ", "\n") + "\n")
        theirs, ours = both_answers(plimsoll)
        assert ours == theirs, case


# What HTCondor rewrites or adds so as to move a file to another machine; see docs/differences.md.
KEPT_AS_WRITTEN = {r"(?im)^\s*container_image": {"containerimage", "containerimagesource", "containerimagefullpath",
                                                 "transferinput"},
                   r"(?im)^\s*universe\s*=\s*java": {"cmd", "transferexecutable", "transferinput", "diskusage"}}


@pytest.mark.full
@pytest.mark.skipif(not (SHARED / "corpus").exists(), reason="there is no corpus beside the project")
def test_real_files_give_htcondors_ads(plimsoll):
    plimsoll.write("job.sh", SCRIPT)
    compared = 0
    for path in sorted((SHARED / "corpus" / "submit").glob("*")):
        text = path.read_text()
        if not re.search(r"(?im)^\s*(universe\s*=\s*grid|use_oauth_services)", text):
            plimsoll.write("job.sub", re.sub(r"(?im)^\s*executable\s*=.*", "executable = job.sh", text))
            ignored = {"requirements", "environment", "wanttransferpluginmethods"}.union(
                *(names for pattern, names in KEPT_AS_WRITTEN.items() if re.search(pattern, text)))
            theirs, ours = both_answers(plimsoll, ignored, ["-disable"])
            assert ours == theirs, path.name
            compared += ours is not None
    assert compared >= 30


@pytest.mark.parametrize("name", ["step", "row", "process"])
def test_a_counters_name_can_be_a_variable_beside_an_unset_macro(plimsoll, name):
    plimsoll.write("job.sub", f"executable = /bin/echo\n{name} = 7\narguments = $({name}) $(ProcId)$(extra)\nqueue 2")
    assert 'Args="7 1"' in plimsoll("submit", "-dry-run", "-", "job.sub").stdout
    assert "extra" in plimsoll("check", "job.sub", status=None).stdout


def test_a_matching_name_with_a_line_break_is_not_made_two_jobs(plimsoll):
    plimsoll.write("a\nb.dat", "")
    assert "line break" in plimsoll("submit", "-", input="executable = /bin/true\nqueue matching *.dat",
                                    status=1).stderr


@pytest.mark.parametrize("term", ["xterm", "dumb"])
@pytest.mark.parametrize("command", [["submit", "-dry-run", "-", "job.sub"], ["submit", "-verbose", "job.sub"],
                                     ["q", "-af", "Note"], ["wait", "-echo", "-wait", "1", "-num", "1", "log"]],
                         ids=lambda command: command[1])
def test_a_jobs_text_cannot_drive_a_terminal(plimsoll, command, term):
    title = "\x1b]0;title\x07\x9b2J"
    plimsoll.write("job.sub", f'executable = /bin/true\n+Note = "{title}"\nlog = log\nhold = true\nqueue 2')
    plimsoll("submit", "job.sub")
    plimsoll("rm", "1.0", "-reason", title)
    ours, theirs = os.openpty()
    with plimsoll.start(*command, stdout=theirs, env={**plimsoll.env, "TERM": term}), open(ours, "rb", 0) as terminal:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # EIO, once the command has closed it
            while part := terminal.read(4096):
                shown += part
    assert b"title" in shown and not {*shown.decode()} & {*"\x1b\x07\x9b"}
