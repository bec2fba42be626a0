"""What HTCondor accepts is accepted, and what has no effect is named."""
import json
import subprocess

import pytest

from dry_runs import column, dry_run
from harness import PLIMSOLL


@pytest.mark.parametrize("text, attribute, values", [
    ("queue tag, arguments from (\nseven, log_$(tag).txt\n)", "Args", ['"log_seven.txt"']),
    ('+P = "$(r)"\nqueue p, r from (\nd/a.b, $Fn(p)\nd/c.d, $Fn(p)$(Row)\n)', "P", ['"a"', '"c1"']),
    ('x = a,b\n+P = "$(p)|$(r)"\nqueue p, r from (\n$(x)\n)', "P", ['"a,b|"']),
    ("arguments = out.$(JobListId)", "Args", ['"out.1"']),
    ("priority = 010", "JobPrio", ["10"]),
    ("job_iwd = /tmp", "Iwd", ['"/tmp"']),
    ("cmd = x\narguments = $(cmd)", "Args", ['"x"']),
    ("AccountingGroup = physics", "AcctGroup", ['"physics"']),
    ("""arguments2 = "'a b'"\narguments = a b\nallow_arguments_v1 = true""", "Arguments", ["\"a' 'b\""]),
    ("should_transfer_files = auto", "ShouldTransferFiles", ['"IF_NEEDED"']),
    ("when_to_transfer_output = OnSuccess", "WhenToTransferOutput", ['"ON_SUCCESS"']),
    ("should_transfer_files = no\nwhen_to_transfer_output = none", "WhenToTransferOutput", [None]),
    ("transfer_executable = F", "TransferExecutable", ["false"]),
    ("transfer_executable = YES", "TransferExecutable", [None]),
    ("request_disk = 1MB\nretry_request_disk = 2MB", "TransformOnEvict", ['"RequestDisk"']),
])
def test_spellings(plimsoll, text, attribute, values):
    assert column(dry_run(plimsoll, text), attribute) == values


def test_analyze_with_no_id_takes_the_jobs_that_are_selected(plimsoll):
    plimsoll("submit", "-", input="executable = /bin/true\nhold = true\nqueue 3")
    said = plimsoll("q", "-analyze", "-constraint", "ProcId != 1").stdout
    assert [line.split()[1] for line in said.splitlines() if line.startswith("Job ")] == ["1.0", "1.2"]


def test_a_link_gives_its_own_name_in_its_help():
    link = PLIMSOLL.with_name("condor") / "condor_status"
    assert subprocess.check_output([link, "-help"], text=True).startswith("Usage: condor_status ")


def test_a_list_of_disk_sizes_is_no_mistake(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\nrequest_disk = 10MB, 20MB, 80 m\nqueue\n")
    assert "0 errors, 0 warnings" in plimsoll("check", "job.sub").stdout


def test_cmd_is_a_spelling_of_executable(plimsoll):
    assert 'Cmd="/bin/true"' in plimsoll("submit", "-dry-run", "-", "-", input="cmd = /bin/true\nqueue").stdout


def test_a_full_dry_run_writes_each_ad_whole(plimsoll):
    plimsoll("submit", "-dry-run:full", "out", "-", input="executable = /bin/true\nqueue 3")
    assert plimsoll("q", "-jobads", "out", "-af", "Cmd").stdout.split() == ["/bin/true"] * 3


EXTENDED = """EXTENDED_SUBMIT_COMMANDS @=end
    # What the site adds.
    LongJob = true
    Site = "text"
    Fruit = "a,b"
    Notes = "filename"
    Offset = -1
    Tries = 0
    Cost = 1.0
    Old = true
    Old = undefined
    nice_user = error
@end
"""


def test_a_sites_own_commands_set_attributes(plimsoll):
    plimsoll.config.write_text(EXTENDED)
    jobs = dry_run(plimsoll, 'longjob = $(Process)\nsite = "north"\nfruit = fig  plum\nnotes = n.txt\noffset = 2 - 5\n'
                   "tries = 6 * 7\ncost = Tries * 2\nold = true\nqueue 2")
    assert jobs[0]["requirements"] == dry_run(plimsoll, "")[0]["requirements"]
    assert column(jobs, "LongJob") == ["false", "true"]
    assert [jobs[1].get(name) for name in ("site", "fruit", "notes", "offset", "tries", "cost", "old")] == [
        '"north"', '"fig,plum"', f'"{plimsoll.work}/n.txt"', "-3", "42", "Tries * 2", None]


def test_a_sites_own_commands_are_listed(plimsoll):
    plimsoll.config.write_text(EXTENDED + "EXTENDED_SUBMIT_HELPFILE = /srv/help.txt\n")
    lines = [" ".join(line.split()) for line in plimsoll("submit", "-capabilities").stdout.splitlines()]
    assert len(lines) == 10 and lines[-1] == "See /srv/help.txt"
    assert lines[1:4] == ["Cost value is expression", "Fruit value is stringlist", "LongJob value is boolean"]


@pytest.mark.parametrize("config, line, cause", [
    (EXTENDED, "tries = -1", "-:2:1: tries = -1: it must be at least 0"),
    (EXTENDED, "longjob = maybe", "-:2:1: longjob = maybe"),
    (EXTENDED, "nice_user = true", "forbids this command"),
    (EXTENDED.replace("Offset = -1", "Offset"), "", ":7:5: EXTENDED_SUBMIT_COMMANDS: expected NAME = VALUE"),
])
def test_a_mistake_with_a_sites_own_commands(plimsoll, config, line, cause):
    plimsoll.config.write_text(config)
    assert cause in plimsoll("submit", "-", input=f"executable = /bin/true\n{line}\nqueue", status=1).stderr


@pytest.mark.parametrize("options, rows, cells", [
    ("", '"a","b"\r\n"x, y","say ""hi"""\r\n', ["x, y", 'say \\"hi\\"']),
    ("", "a,b,,\n,,,\n1,2,,\n,,,\n", ["1", "2"]),
    ("", ";\na;b\n;\n1,5;2\n", ["1,5", "2"]),
    ("", ",a,b\n0,,2\n", ["", "2"]),
    ("", "sep=|\na|b\n1|2\n", ["1", "2"]),
    ("(sep=:, header=1, skip=1)", "Title\na:b\nMB:s\n1:2\n", ["1", "2"]),
    ("(header=none)", "1 x,2\n", ["1 x", "2"]),
])
def test_a_table_as_a_spreadsheet_saves_it(plimsoll, options, rows, cells):
    plimsoll.write("rows.csv", rows)
    job, = dry_run(plimsoll, f'+A = "$(a)"\ndescription = $(b)\nqueue a, b from table{options} rows.csv')
    assert [job["a"], job["jobdescription"]] == [f'"{cell}"' for cell in cells]


@pytest.mark.parametrize("rows, status, cause", [
    ("name;size\nx;1,5GB\n", 1, "decimal point"),
    ('name,size\nx,1GB\ny,"1,024"\n', 1, "decimal point"),
    ("name;size\nx;1.024\n", 1, "thousands mark"),
    ('name,size\n"two\nlines",1\n', 1, "line 2 of the table opens a quote"),
    ("name,size,Name\nx,1,y\n", 1, "two columns named"),
    ("name,size (MB)\nx,1\n", 1, "`size (MB)`"),
    ("Samples,,\nname,size,\nx,1,\n", 1, "title"),
    ("name,size\n,MB\nx,1\n", 0, "line 2 of the table has no name; if it gives units"),
    ("size,name\n1,x,y\n", 0, "line 2 of the table has 3 fields for 2 columns"),
    ("name,size\nx,1\ny\n", 0, "line 3 of the table has 1 field for 2 columns"),
])
def test_a_table_that_may_be_misread(plimsoll, rows, status, cause):
    plimsoll.write("rows.csv", rows)
    plimsoll.write("job.sub", "executable = /bin/true\nrequest_memory = $(size)\nqueue from table rows.csv\n")
    assert cause in plimsoll("submit", "-dry-run", "out", "job.sub", status=status).stderr


@pytest.mark.parametrize("statement, rows", [
    ("queue a,b from table(csv) rows.csv", ["a|b", "p q|r s"]),
    ("queue a,b from table(skip=1,csv) rows.csv", ["a|b", "p q|r s"]),
    ("queue a,b from table(header=-1) rows.csv", ["a|b", "p q|r s"]),
    ("queue from table(csv,header=0) rows.csv", ["p q|r s"]),
    ("queue a,b from table(standard) rows.csv", ["a|b", "p|q , r s"]),
    ("queue a,b from table(standard,sep=q) rows.csv", ["a,b|", "p|q , r s"]),
    ("queue from table(standard,header=0) rows.csv", ["p|q , r s"]),
    ("queue from table(trim=false) rows.csv", ["p q | r s"]),
    ("queue from table(trim=true,comma_sep=true) rows.csv", ["p q|r s"]),
    ("queue from table(comma_sep=false) rows.csv", ["p|q , r s"]),
    ("iterate a in (1,2)", ["1|", "2|"]),
    ("ITER 2", ["|", "|"]),
    ("iter = 3\niterations = 4\nqueue a in ($(iter), $(iterations))", ["3|", "4|"]),
])
def test_statements_that_give_what_they_do_in_htcondor(plimsoll, statement, rows):
    plimsoll.write("rows.csv", "a,b\n  p q , r s \n")
    assert column(dry_run(plimsoll, f'+Row = "$(a)|$(b)"\n{statement}'), "Row") == [f'"{row}"' for row in rows]


def queue_table(plimsoll, rows, piece="", status=0):
    """Gives the jobs' names, and what was said."""
    plimsoll.write("rows.csv", rows)
    plimsoll.write("job.sub", f"executable = /bin/true\n+Label = \"$(name)\"\nqueue from table {piece} rows.csv\n")
    done = plimsoll("submit", "-dry-run:full", "-", "job.sub", status=status)
    return [line[7:-1] for line in done.stdout.splitlines() if line.startswith("Label=")], done.stderr


@pytest.mark.parametrize("rows, sign", [
    ("name,size\na,1\nb,2\nTotal,3\n\n,\n", "sum of a column"),
    ('name,size\r\na,"1,200"\r\nb,"2,400.5"\r\n"GRAND TOTAL:","3,600.5"', "sum of a column"),
    ("name;size\na;1,5GB\nb;0,75GB\nSumme;2,25GB\n", "sum of a column"),
    ("name,kind,size\na,x,1.11\nb,y,2.22\n,Total,3.334\n", "sum of a column"),
    ("name,file,size,mean\na,x,1,4\nb,y,5,2\nTotal,,6,3\n", "sum of a column"),
    ("name,size,cpus\na,1,4\nb,2,4\n,3,8\n", "has no name"),
])
def test_a_row_of_totals_is_refused_and_a_slice_settles_it(plimsoll, rows, sign):
    said = queue_table(plimsoll, rows, status=1)[1]
    assert "job.sub:3" in said and "line 4 of rows.csv" in said and sign in said
    names, said = queue_table(plimsoll, rows, "[:-1]")
    assert names == ["a", "b"] and "total" not in said
    assert len(queue_table(plimsoll, rows, "[:]")[0]) == 3
    assert len(queue_table(plimsoll, rows, "[1:]")[0]) == 2


@pytest.mark.parametrize("rows, names, is_doubted", [
    ("name,size\na,1\nb,2\ntotal,8\n", ["a", "b", "total"], True),
    ("name\nfree\ntotal\n", ["free", "total"], True),
    ("name,cpus\npolyA,4\nTotal,4\n", ["polyA", "Total"], True),
    ("name,file,replicate\na,1.fq,1\nb,2.fq,2\ntotal,t.fq,3\n", ["a", "b", "total"], True),
    ("name,file,replicate,flag\na,1.fq,1,-x\nb,2.fq,2,-y\ntotal,t.fq,3,\n", ["a", "b", "total"], True),
    ("name,size,seed\nmean,100,1\nmax,100,2\nsum,100,3\n", ["mean", "max", "sum"], True),
    ("name,flag,size\na,-x,1\nb,-y,5\nTotal,,2\n", ["a", "b", "Total"], True),
    ("name,flag\na,-x\nb,-y\nTotal,\n", ["a", "b", "Total"], True),
    ("name,seed\na,1\nb,2\n,3\n", ["a", "b", ""], True),
    ("name,size\ntotal,3\n", ["total"], False),
    ("name,size\na,1\ntotal,1\nb,2\n", ["a", "total", "b"], False),
    ("name,size\na,1\nb,2\nc,3\n", ["a", "b", "c"], False),
    ("name,size\na,1\nb,2\ntotal_rna,3\n", ["a", "b", "total_rna"], False),
    ("name,size\na,1\nb,2\n,4\n", ["a", "b", ""], False),
])
def test_any_other_row_is_a_job(plimsoll, rows, names, is_doubted):
    made, said = queue_table(plimsoll, rows)
    assert made == names and ("if it is a job" in said) == is_doubted


@pytest.mark.parametrize("text, said", [
    ("transfer_executable = no", "this means true"),
    ("request_memory = 1,5GB", "decimal point"),
    ("coresize = 0", "this has no effect"),
    ("primary_unix_group = staff", "job.sub:2:1: warning: a real submit would refuse this: primary_unix_group"),
    ("queue input in job.sub absent", "a real submit would refuse this: input = absent"),
])
def test_a_dry_run_names_what_would_not_be_honoured(plimsoll, text, said):
    plimsoll.write("job.sub", f"executable = /bin/true\n{text}\n")
    assert said in plimsoll("submit", "-dry-run", "out", "job.sub").stderr


def test_check_notes_what_a_submit_would_refuse(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\nprimary_unix_group = staff\nqueue\n")
    assert "a real submit would refuse this: primary_unix_group" in plimsoll("check", "job.sub").stdout


def test_the_queue_flag_ends_at_the_next_flag(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\n")
    ads = plimsoll("submit", "-dry-run", "-", "-queue", "x", "in", "a", "b", "-batch-name", "n", "-file", "job.sub")
    assert 'JobBatchName="n"' in ads.stdout and "2 job(s)" in ads.stdout


def test_json_with_a_latin1_byte(plimsoll):
    plimsoll.write("ads.json", b'[{"ClusterId": 1, "ProcId": 0, "JobStatus": 4, "Args": "caf\xe9 \xc3\xa9"}]')
    assert json.loads(plimsoll("history", "-file", "ads.json", "-json").stdout)[0]["Args"] == "café é"


def test_run_shows_the_request_that_a_job_had(plimsoll):
    plimsoll.write("job.sub", "executable = /bin/true\nrequest_memory = MemoryUsage =?= undefined ? 256 : 9000\n")
    assert " 256 MB " in plimsoll("run", "job.sub").stdout


def test_the_time_of_a_split_time(plimsoll):
    expression = 'formatTime(splitTime(absTime("2020-01-01T10:11:12Z")), "%a %F %T")'
    assert plimsoll("eval", "-quiet", "", expression).stdout.strip() == '"Wed 2020-01-01 10:11:12"'


@pytest.mark.parametrize("second", ["a,b", "\ufeffa,b", "a, b\r"])
def test_a_table_that_repeats_its_header_is_refused(plimsoll, second):
    plimsoll.write("t.csv", f"a,b\n1,2\n{second}\n3,4\n")
    refused = plimsoll("submit", "-", input="executable = /bin/true\nqueue from table t.csv\n", status=1)
    assert "line 3 of the table repeats its header" in refused.stderr
