"""q, history and status on files of ads. The recorded cases are in tests/conformance."""
import json
import os
import pty
import resource
import shlex
import shutil
import subprocess

import pytest

from harness import PEERS, TESTS, condor_tool

VALUES = """\
ClusterId = 1
ProcId = 0
I = 42
R = 2.75
S = "str"
B = true
L = {1,"a"}
X = I+1
Loop = Loop+1
"""

TABLE = """\
# A comment
SELECT
   ClusterId     AS " ID" NOSUFFIX WIDTH 5 PRINTF "%4d."
   ProcId        AS " "   NOPREFIX WIDTH 3 PRINTF "%-3d"
   QDate         AS "  SUBMITTED" WIDTH 11 PRINTAS QDATE
   JobStatus     AS ST PRINTAS JOB_STATUS
   RequestMemory AS ASKED WIDTH AUTO PRINTAS READABLE_MB
   RequestMemory * 2
   Cmd WIDTH 8 TRUNCATE
WHERE ClusterId == 104
SUMMARY STANDARD
"""


def job(cluster, proc=0, **attributes):
    ad = {"ClusterId": cluster, "ProcId": proc, "Owner": '"al"', "QDate": 1700000000, "JobStatus": 1, "JobPrio": 0,
          "JobUniverse": 5, "Cmd": '"/bin/prog"', "ImageSize": 2048, "ServerTime": 1700009000, "RemoteUserCpu": 3.0,
          "RemoteWallClockTime": 100.0, "EnteredCurrentStatus": 1700000000, **attributes}
    return "".join(f"{name} = {value}\n" for name, value in ad.items()) + "\n"


MIXED = "".join([
    job(9, 2, TotalSubmitProcs=4, Args='"a b"'),
    job(9, 0, TotalSubmitProcs=4, JobStatus=2, ShadowBday=1700008000, MemoryUsage=220, RemoteHost='"slot1@h"'),
    job(3, JobDescription='"what"', JobStatus=4, JobPrio=-15),
    job(4, JobBatchName='"same"', TotalSubmitProcs=2, JobStatus=3),
    job(5, 1, JobBatchName='"same"', TotalSubmitProcs=3, JobStatus=7, ShadowBday=1700008000),
    job(8, JobStatus=5, HoldReason='"waiting"', HoldReasonCode=15),
    job(10, JobUniverse=7, JobStatus=2, JobBatchName='"my.dag+10"', DAG_NodesTotal=7, DAG_NodesDone=2),
    job(11, DAGManJobId=10, DAGNodeName='"A"', JobBatchName='"my.dag+10"'),
    job(12, Owner='"bo"'),
    job(13, DAGManJobId=10, DAGNodeName='"B"', JobBatchName='"my.dag+10"', JobStatus=2),
])


@pytest.fixture
def files(plimsoll):
    for name in ("queue.ads", "jobs.history", "machines.ads"):
        shutil.copy(TESTS / "conformance" / "data" / name, plimsoll.work)
    plimsoll.write("values.ads", VALUES)
    plimsoll.write("mixed.ads", MIXED)
    plimsoll.write("table.cpf", TABLE)
    return plimsoll


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip() and not line.startswith("-- ")]


@pytest.mark.parametrize("flags, expected", [
    ("-format '<%5d>' R -format '<%d>' S -format '<%3d>' S", "<    2>   "),
    ("-format '%s|' X -format '%s|' I+1 -format '%-6.2s|' S", "I + 1|st    |"),
    ("-format '%V %%\\t\\101\\x42' S -format 'text\\n' Absent", '"str" %\tABtext\n'),
    ("-format '%d %s %n' I", "42 %s %n"),
    ("-format %T I -format %Y I", "  0+00:00:42 1/1  00:00"),
    ("-af B L Loop Absent", 'true { 1,"a" }  undefined\n'),
    ("-af:jlrng S X", '\nID = 1.0\nS = "str"\nX = I + 1\n'),
    ("-af:h, S I", "S  , I \nstr, 42\n"),
    ("-af:, S R -af:t I", "str\t2.75\t42\n"),
    ("-af I -long", "ClusterId = 1\nI = 42\nProcId = 0\n\n"),
])
def test_formats(files, flags, expected):
    assert files("q", "-jobads", "values.ads", *shlex.split(flags)).stdout == expected


def test_batches_gather_dags_and_named_batches(files):
    assert rows(files("q", "-jobads", "mixed.ads").stdout) == [
        "OWNER BATCH_NAME SUBMITTED DONE RUN IDLE HOLD TOTAL JOB_IDS",
        "al ID: 3 11/14 22:13 _ _ _ _ _ 3.0",
        "al same 11/14 22:13 3 _ 1 _ 5 4.0 ... 5.1",
        "al ID: 8 11/14 22:13 _ _ _ 1 _ 8.0",
        "al ID: 9 11/14 22:13 2 1 1 _ 4 9.0-2",
        "al my.dag+10 11/14 22:13 2 1 1 _ 7 11.0 ... 13.0",
        "bo ID: 12 11/14 22:13 _ _ 1 _ _ 12.0",
        "Total for query: 9 jobs; 1 completed, 1 removed, 3 idle, 2 running, 1 held, 1 suspended"]


def test_nodes_follow_their_dag(files):
    listed = rows(files("q", "-jobads", "mixed.ads", "-nobatch", "-dag", "10", "12").stdout)[1:-1]
    assert [row.split()[:2] for row in listed] == [["10.0", "al"], ["11.0", "|-A"], ["13.0", "|-B"], ["12.0", "bo"]]


def test_size_never_loses_a_digit(plimsoll):
    listed = plimsoll("q", "-jobads", "-", "-nobatch", input=job(1, MemoryUsage=123456) + job(2, MemoryUsage=220))
    assert [row.split()[-2] for row in rows(listed.stdout)[1:-1]] == ["123456", "220."]


@pytest.mark.parametrize("form", ["-long", "-json", "-jsonl", "-xml", "-long:new"])
def test_each_form_reads_back_in_order_of_id(files, form):
    text = files("q", "-jobads", "mixed.ads", form).stdout
    assert files("q", "-jobads", "-", "-stream", "-af:j", "Owner", input=text).stdout == \
        files("q", "-jobads", "mixed.ads", "-af:j", "Owner").stdout


def test_history_from_a_pipe_is_newest_first_too(files):
    flags = ["-limit", "3", "-af:j", "Owner"]
    assert files("history", "-file", "-", *flags, input=files.read("jobs.history")).stdout == \
        files("history", "-file", "jobs.history", *flags).stdout == "116.1 farah\n116.0 farah\n115.3 divya\n"


@pytest.mark.parametrize("constraint", [
    "ProcId % 7 == 0 && RequestMemory > 64", "ProcId < 3 || Args == \"90\"", "ProcId",
    "(MY.procid > 95 && ClusterId == 2) && true",
    "10 / ProcId > 2", "!(ProcId > 1 && Args == \"5\")", "TARGET.ProcId =?= undefined && ProcId == 70", "false"])
def test_a_test_of_ids_that_the_store_applies_finds_what_a_file_would(plimsoll, constraint):
    plimsoll.write("a.sub",
                   "executable = /bin/true\narguments = $(Process)\nrequest_memory = 128\nhold = true\nqueue 100")
    plimsoll("submit", "a.sub")
    plimsoll("submit", "a.sub")
    plimsoll.write("ads", plimsoll("q", "-long").stdout)
    question = ["-constraint", constraint, "-af:j", "Args"]
    assert plimsoll("q", *question).stdout == plimsoll("q", "-jobads", "ads", *question).stdout


def test_an_event_log_stands_in_for_a_queue(plimsoll):
    told = ["-userlog", TESTS / "samples" / "hold-release.log", "-af:j", "JobStatus", "NumJobStarts", "ExitCode",
            "HoldReasonSubCode", "ResidentSetSize"]
    assert plimsoll("q", *told).stdout == plimsoll("history", *told).stdout == "1.0 4 3 0 137 205452\n"


def test_status_sorts_numbers_by_size_and_names_naturally(plimsoll):
    ads = "".join(f'Name = "slot{n}@h"\nMachine = "h"\nMemory = {n}\n\n' for n in (10, 2, 1))
    assert plimsoll("status", "-ads", "-", "-af", "Name", input=ads).stdout == "slot1@h\nslot2@h\nslot10@h\n"
    assert plimsoll("status", "-ads", "-", "-sort", "0-Memory", "-af", "Memory", input=ads).stdout == "10\n2\n1\n"


def test_a_print_format_sorts_and_labels(files):
    files.write("two.cpf", "\ufeffselect bare label separator '='\r\n ProcId as p\r\n Owner\r\n"
                           "where ClusterId == 110\r\ngroup by\r\n ProcId descending")
    assert files("q", "-jobads", "queue.ads", "-pr", "two.cpf").stdout == "p=1 Owner=farah\np=0 Owner=farah\n"


def on_a_terminal(plimsoll, *args):
    master, slave = pty.openpty()
    try:
        plimsoll(*args, stdout=slave)
        return os.read(master, 1 << 16).decode()
    finally:
        os.close(master)
        os.close(slave)


@pytest.mark.parametrize("flags", ["-hold", "-batch", "-af HoldReason", "-format %s HoldReason", "-long", "-xml"])
def test_users_text_cannot_drive_a_terminal(plimsoll, flags):
    text = "a\x1b[2J\x9b1m\nforged"
    plimsoll.write("q.json", json.dumps([{"ClusterId": 1, "ProcId": 0, "JobStatus": 5, "HoldReason": text,
                                          "JobBatchName": text}]))
    shown = on_a_terminal(plimsoll, "q", "-jobads", "q.json", *flags.split())
    assert "[2J" in shown and "\x1b" not in shown and "\x9b" not in shown and "\nforged" not in shown
    assert plimsoll("q", "-jobads", "q.json", "-af", "HoldReason").stdout == text + "\n"


@pytest.mark.parametrize("command, cause", [
    ("q -jobads queue.ads -constraint 'a >'", "cannot parse 'a >'"),
    ("q -jobads queue.ads -af Owner 1+", "cannot parse '1+'"),
    ("q -jobads queue.ads -format %999999d ProcId", "at most 100000 columns"),
    ("q -jobads queue.ads -run -hold", "only one of"),
    ("q -jobads queue.ads -pr values.ads", "values.ads:1: a print format begins with SELECT"),
    ("q -jobads prose", "prose:1: this is not a file of ads"),
    ("q -name elsewhere.invalid", "only your own pool"),
    ("history -file jobs.history -forwards -since 3", "cannot be combined"),
])
def test_mistakes_are_named(files, command, cause):
    files.write("prose", "Dear all,\nthe pool is down.\n")
    refused = files(*shlex.split(command), status=1)
    assert cause in refused.stderr and not refused.stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize("command", ["q -jobads", "history -file"])
def test_whole_ads_stream_in_bounded_memory(plimsoll, command):
    one = subprocess.check_output([PEERS / "make-ads", "1", "--history"], text=True)
    plimsoll.write("many", one * 12000)
    cap = 16 << 20
    assert (plimsoll.work / "many").stat().st_size > cap
    plimsoll(*command.split(), "many", "-long", stdout=subprocess.DEVNULL,
             preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)))


FORMATS = ["%d", "%5d", "%s", "%-6.2s", "%6.1f", "%v", "%-7V", "%8r", "%x", "%+ld", "%e", "text", "%%"]
BYTE_FOR_BYTE = [
    *(f"q -jobads values.ads {' '.join(f'-format <{f}> {x}' for x in 'I R S B L X Loop Absent I+1'.split())}"
      for f in FORMATS),
    *(f"q -jobads queue.ads 104 -af:{m} Owner MemoryUsage ProcId" for m in "jh h, ht jl jn ,t gt tg lrng Vr".split()),
    *(f"q -jobads mixed.ads {flags}" for flags in ["-long", "-json", "-long:new -attr Owner", "-xml -attr Owner",
                                                   "-totals -long", "nobody -json", "nobody -xml"]),
    *(f"history -file jobs.history {flags}" for flags in ["114", "-af:jh Owner", "-limit 2 -jsonl", "nobody -json",
                                                          "-since 115 -af:j Owner", "-limit 1 -af Owner -long"]),
    *(f"status -ads machines.ads {flags}" for flags in ["", "-totals", "-af:h Name Memory", "-claimed -af Name"]),
]
BUT_FOR_SPACING = [
    *(f"q -jobads {file} {flags}" for file in ["queue.ads", "mixed.ads"]
      for flags in ["", "-nobatch", "-run", "-idle", "-hold", "-run -batch", "-nobatch -cputime",
                    "-nobatch -cumulative-time", "-constraint ProcId==1", "nobody", "-totals"]),
    "q -jobads mixed.ads 10", "q -jobads mixed.ads 10 -totals",
    "q -jobads mixed.ads -nobatch -dag 10", "q -jobads mixed.ads -hold-codes",
    "q -jobads queue.ads -pr table.cpf", "status -ads machines.ads -wide",
]


@pytest.mark.full
@pytest.mark.parametrize("command", BYTE_FOR_BYTE + BUT_FOR_SPACING)
def test_output_is_htcondors(files, command):
    tool, *flags = command.split()
    theirs = condor_tool(f"condor_{tool}", *flags, cwd=files.work, check=True,
                         env={**os.environ, "TZ": "UTC", "CONDOR_CONFIG": "/dev/null"}).stdout
    read = str if command in BYTE_FOR_BYTE else rows
    assert read(files(tool, *flags).stdout) == read(theirs)


def write_jobs(plimsoll, *jobs):
    plimsoll.write("jobs", "".join(
        "".join(f"{name} = {json.dumps(value)}\n" for name, value in
                {"ProcId": 0, "Owner": "me", "JobStatus": 2, "JobUniverse": 5, "QDate": 0, **job}.items()) + "\n"
        for job in jobs))


def rows_of(plimsoll, *flags):
    return plimsoll("q", "-jobads", "jobs", *flags).stdout.splitlines()[3:]


def test_sub_dags_are_nested_and_counted_with_their_dag(plimsoll):
    def node(cluster, name, manager, **more):
        return {"ClusterId": cluster, "DAGNodeName": name, "DAGManJobId": manager, **more}
    write_jobs(plimsoll, node(11, "deep", 9), node(10, "last", 8, JobStatus=1),
               node(9, "sub", 8, JobUniverse=7, DAG_NodesTotal=1),
               {"ClusterId": 8, "JobUniverse": 7, "DAG_NodesTotal": 2})
    assert [row[:24].rstrip() for row in rows_of(plimsoll, "-nobatch", "-dag")[1:5]] == [
        "   8.0   me", "   9.0    |-sub", "  11.0     |-deep", "  10.0    |-last"]
    rows = rows_of(plimsoll)
    assert rows[1].split()[-7:] == ["_", "1", "1", "3", "10.0", "...", "11.0"] and rows[2] == ""


def test_the_tables_of_transfers_and_of_grid_jobs(plimsoll):
    write_jobs(plimsoll, {"ClusterId": 1}, {"ClusterId": 2, "TransferringInput": True, "TransferQueued": True,
                                            "NumJobStarts": 1, "BytesRecvd": 20, "BytesSent": 5},
               {"ClusterId": 3, "JobUniverse": 9, "GridJobStatus": "IDLE", "GridResource": "batch", "GridJobId": "7"})
    assert [row.split() for row in rows_of(plimsoll, "-io")[1:3]] == ["2.0 me 1 <q 20.0 5.0 25.0 5".split(), []]
    assert [row.split() for row in rows_of(plimsoll, "-grid")[1:]] == ["3.0 me IDLE batch 7".split()]


def test_the_config_chooses_the_table(plimsoll):
    write_jobs(plimsoll, {"ClusterId": 1, "Cmd": "longer"})
    plimsoll.write("own", "SELECT\nClusterId AS NUMBER PRINTF %-3d\nCmd AS CMD WIDTH -4\nSUMMARY NONE\n")
    plimsoll.write("totals", "SELECT NOHEADER NOTITLE\nSUMMARY STANDARD\n")
    plimsoll.config.write_text("Q_DEFAULT_PRINT_FORMAT_FILE = own\nQ_DEFAULT_RUN_PRINT_FORMAT_FILE = totals\n")
    assert "BATCH_NAME" in rows_of(plimsoll)[0]
    assert plimsoll("q", "-jobads", "jobs", "-run").stdout.startswith("\nTotal for query: 1 jobs;")
    plimsoll.config.write_text(plimsoll.config.read_text() + "CONDOR_Q_DASH_BATCH_IS_DEFAULT = false\n")
    assert rows_of(plimsoll) == ["NUMBER CMD ", "   1   long"]
