"""`run` with commands in place of a submit file, and `run --failed`."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE_S
from processes import kill, kill_service, service_pid

ODD_WORDS = ["", " a  b ", "it's", '"', "$(Process)", "$$(Memory)", "$$$([1])", "two\nlines", "\\", "--help", "é"]


def test_a_command_gets_its_words_folder_and_environment_and_gives_its_status(plimsoll):
    plimsoll.env["GREETING"] = "good 'day'"
    done = plimsoll("run", "--", "printf", "[%s]", *ODD_WORDS)
    assert (done.stdout, done.stderr) == ("".join(f"[{word}]" for word in ODD_WORDS), "")
    done = plimsoll("run", "--pack", "--memory", "256MB", "--", "sh", "-c", "pwd; echo $GREETING >&2; exit 7", status=7)
    assert (done.stdout, done.stderr) == (f"{plimsoll.work}\n", "good 'day'\n")
    assert plimsoll("history", 2, "-af", "RequestMemory", "PlimsollPack").stdout == "256 true\n"
    assert plimsoll("run", "--input", "-", "--", "sort", input="b\na\n").stdout == "a\nb\n"
    assert "no such program" in plimsoll("run", "--", "nonesuch", status=127).stderr
    plimsoll("run", "--", "sh", "-c", "kill -9 $$", status=137)
    assert not list((plimsoll.home / "output").iterdir()) and not list(plimsoll.work.iterdir())


def test_a_command_gets_exported_functions_and_variables_of_several_lines(plimsoll):
    plimsoll.env.update({"BASH_FUNC_greet%%": '() { echo "hello $1"\n}', "TEXT": "a\nb"})
    assert plimsoll("run", "--", "bash", "-c", 'greet "$TEXT"').stdout == "hello a\nb\n"


@pytest.mark.parametrize("name", ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"])
def test_input_that_only_the_client_can_read_reaches_every_run(plimsoll, name):
    script = "cat >> seen; test -e tried || { touch tried; false; }"
    plimsoll("run", "--retries", 1, "--input", name, "--", "sh", "-c", script, input="a\n")
    assert (plimsoll.work / "seen").read_text() == "a\na\n"


def test_a_misspelt_line_that_is_appended_is_named(plimsoll):
    done = plimsoll("run", "-append", "requst_memory = 1GB", "-append", "+Note = 1", "--", "true")
    assert done.stderr.count("warning") == 1 and "request_memory = 1GB" in done.stderr


def test_what_a_command_left_running_is_named_as_it_is_killed(plimsoll):
    assert "warning: killed what the job left running" in plimsoll("run", "--", "sh", "-c", "sleep 1000 &").stderr


def test_a_commands_output_comes_while_it_runs(pool, plimsoll):
    with plimsoll.start("run", "--", "sh", "-c", "echo early; ./staged wait:go") as run:
        assert run.stdout.readline() == "early\n"
        pool.open("go")
        assert run.wait(PATIENCE_S) == 0


def test_a_command_over_its_memory_is_held_and_the_figure_is_not_called_its_need(pool, plimsoll):
    said = plimsoll("run", "--memory", 128, "--", "./staged", "take:400", status=1).stderr
    assert "Job has gone over memory limit of 128 megabytes" in said and "may need far more" in said
    plimsoll("run", "--", "./staged", "take:400")


def test_a_list_is_run_as_written_and_each_output_is_whole_and_in_order(pool, plimsoll):
    lines = ["echo a1; ./staged wait:b; echo a2", "# a comment", "", "echo b1; touch b; echo b2",
             """printf '%s\\n' "$(echo x, y)" '$$(z) $(Process)' it\\'s  | cat"""]
    done = plimsoll("run", "--commands", "-", input="\n".join(lines))
    assert done.stdout == "a1\na2\nb1\nb2\nx, y\n$$(z) $(Process)\nit's\n" and "3 succeeded" in done.stderr
    assert "NUL" in plimsoll("run", "--commands", plimsoll.write("list", "true\na\0b\n"), status=2).stderr


def test_a_failed_command_is_shown_as_it_was_typed(plimsoll):
    line = "false '$$(a) $$(DOLLARDOLLAR)'"
    assert line in plimsoll("run", "--commands", "-", input=line, status=1).stderr
    assert "DOLLAR" not in plimsoll("run", "--each", "false", "$$(a)", status=1).stderr


def test_a_line_can_be_read_in_why_and_history(plimsoll):
    plimsoll("run", "--commands", "-", input="echo a | cat")
    assert "/bin/sh -c 'echo a | cat'\n" in plimsoll("why", "1.0").stdout
    assert "sh -c 'echo a | cat'\n" in plimsoll("history", "-wide").stdout


def test_each_item_is_one_word_wherever_it_stands(plimsoll):
    item = "d.x/it's $(a) \"b\".txt"
    assert plimsoll("run", "--each", "printf '[%s]' {} '<{}>' \"<{.}>\"", item).stdout == \
        f"[{item}][<{item}>][<{item[:-4]}>]"
    assert plimsoll("run", "-j", 1, "--each", "echo", input="a  b\n*\n").stdout == "a  b\n*\n"


@pytest.mark.parametrize("command", ['printf %s "$(printf %s {})"', 'printf %s "`printf %s {}`"',
                                     """(printf %s "$( (printf %s '{}') )")""", ': "$(true)"; printf %s "{}"'])
def test_an_item_stays_text_within_a_substitution(plimsoll, command):
    item = "a  b'\"$(touch x)`touch x`\\ *"
    assert plimsoll("run", "--each", command, item).stdout == item and not list(plimsoll.work.iterdir())


@pytest.mark.parametrize("command, item, shown", [
    ("x=out-; echo $x{}", "a", "out-a"), ("echo {}>f; cat f", "1", "1"),
    ("# don't\necho {}", "a  b; echo c", "a  b; echo c"), ("echo ok # {}", "a\necho b", "ok"),
    ("echo ok #", "a\necho b", "ok"), ("echo a#{} \\ #{} $#{}", "b", "a#b  #b 0b")])
def test_an_item_does_not_run_into_the_shell_around_it(plimsoll, command, item, shown):
    assert plimsoll("run", "--each", command, item).stdout == shown + "\n"


@pytest.mark.parametrize("words, lines", [
    (["echo {.} {/} {/.} {//} a{1}", "d/e.f/g.tar.gz", "h", "/.i/"],
     ["echo d/e.f/g.tar g.tar.gz g.tar d/e.f a{1}", "echo h h h . a{1}", "echo /.i/ .i .i / a{1}"]),
    (["gzip", "-k", ":::", "a b", "-c"], ["gzip -k 'a b'", "gzip -k -c"]),
    (["echo", ":::", "a", "b", ":::", 1, 2], ["echo a 1", "echo a 2", "echo b 1", "echo b 2"]),
    (["f {2} {1/.} {3} ${1} {}", ":::", "d/a.x", ":::", 1], ["f 1 a {3} ${1} d/a.x 1"]),
    (["cp {1} {1.}.bak", ":::", "a.x"], ["cp a.x a.bak"])])
def test_a_dry_run_shows_how_items_are_filled_in(plimsoll, words, lines):
    assert plimsoll("run", "--dry-run", "--each", *words).stdout.splitlines() == lines
    assert plimsoll("history", "-af", "ClusterId").stdout == ""


@pytest.mark.parametrize("words, cause", [
    (["--each", "cp", "{}", "a"], "whole command in quotes"), (["--each", "", "a"], "needs a command"),
    (["--each", "echo", ":::", "a", ":::"], "is empty"), (["--each", "echo"], "add -0"),
    (["--each", "sort {} > {#}.out", "a"], "{#} is not supported"),
    (["--each", "echo", "::::", "list"], ":::: is not supported"),
    (["--each", "echo", ":::", "a", ":::+", 1], ":::+ is not supported"),
    (["--after", 9, "--", "true"], "no cluster 9"), (["make"], "A program comes after --")])
def test_a_slip_is_refused_with_its_remedy(plimsoll, words, cause):
    assert cause in plimsoll("run", *words, input="a\0b\0", status=2).stderr


def test_half_a_command_is_not_run(plimsoll):
    lines = ["echo \\\\", "# \\", "touch a \\", "  b"]
    said = plimsoll("run", "--commands", plimsoll.write("list", "\r\n".join(lines)), status=2).stderr
    assert "list:3: this line ends in a backslash" in said and not (plimsoll.work / "a").exists()


def test_failed_tells_one_each_from_another_and_takes_a_new_command_for_a_mended_one(plimsoll):
    plimsoll("run", "--each", "test {} = a", "a", "b", status=1)
    plimsoll("run", "--each", "test {} = b", "a", "b", status=1)
    assert plimsoll("run", "--failed", "--dry-run", "--each", "test {} = a", "a", "b").stdout == "test b = a\n"
    assert plimsoll("run", "--failed", "--each", "echo", "a", "b").stdout == "a\n"


def test_failed_knows_combinations_and_lists_that_can_be_read_only_once(pool, plimsoll):
    pool.open("a1", "b2", "two\nlines")
    assert plimsoll("run", "-j2", "--each", "ls {1}{2}", *"::: a b ::: 1 2".split(), status=1).stdout == "a1\nb2\n"
    assert plimsoll("run", "--failed", "--dry-run").stdout == "ls a2\nls b1\n"
    plimsoll("run", "-0", "--each", "test -e", input="two\nlines\0c d\0", status=1)
    assert plimsoll("run", "--failed", "--dry-run").stdout == "test -e 'c d'\n"
    plimsoll("run", "--commands", "/dev/stdin", input="ls a1\nls go\n", status=1)
    pool.open("go")
    assert plimsoll("run", "--failed", "-0").stdout == "go\n"


def test_a_folder_or_a_variable_that_looks_like_a_macro_is_passed_on(plimsoll):
    plimsoll.work = plimsoll.work / "$$(a)"
    plimsoll.work.mkdir()
    plimsoll.env["ODD"] = "$$(Memory)"
    assert plimsoll("run", "--", "sh", "-c", "pwd; echo $ODD").stdout == f"{plimsoll.work}\n$$(Memory)\n"


def test_a_held_job_does_not_keep_the_rest_of_a_list_waiting(pool, plimsoll):
    said = plimsoll("run", "-j", 1, "--memory", 128, "--each", "./staged", "take:400", "mark:a", status=1).stderr
    assert "1 succeeded, 1 held" in said and pool.marks() == ["a"] and "request_memory" not in said


def test_an_interrupt_is_told_in_a_few_lines_that_count_every_job(pool, plimsoll):
    with plimsoll.start("run", "-j", 30, "--each", "./staged mark:begun wait:{}", *range(100),
                        stderr=subprocess.PIPE) as run:
        pool.marked("begun")
        run.send_signal(signal.SIGINT)
        said = run.stderr.read()
        assert run.wait(PATIENCE_S) == -signal.SIGINT
    assert ": 100 removed." in said and said.count("was removed") == 1 and "So were 29 more." in said


def test_a_cluster_runs_after_another_even_across_a_crash(pool, plimsoll):
    plimsoll("run", "--detach", "--", "./staged", "wait:go", "mark:first")
    plimsoll("run", "--detach", "--after", 1, "--each", "./staged", "mark:second", "mark:second")
    plimsoll("run", "--detach", "--after", 2, "--", "./staged", "mark:third", "exit:1")
    plimsoll("run", "--detach", "--after", 3, "--", "./staged", "mark:never")
    assert re.search(r"^4\.0 after .*mark:never$", plimsoll("top").stdout, re.M)
    assert re.findall(r"^Cluster .*", plimsoll("q").stdout, re.M) == [
        f"Cluster {n} ({jobs}) waits to run after cluster {n - 1}."
        for n, jobs in ((2, "2 jobs"), (3, "1 job"), (4, "1 job"))]
    assert re.findall(r"^Cluster (\d)", plimsoll("q", 3).stdout, re.M) == ["3"]
    assert "to run after cluster 3" in plimsoll("why", "4.0", status=1).stderr
    kill_service(plimsoll)
    pool.open("go")
    assert plimsoll("wait", 4, status=1).stdout == \
        "Job 4.0 was removed: it was to run after cluster 3, which did not succeed\n"
    assert pool.marks() == ["first", "second", "second", "third"]
    assert plimsoll("run", "--after", 1, "--", "echo", "at once").stdout == "at once\n"


def test_a_cluster_waits_for_one_that_is_held_and_goes_with_one_that_is_removed(pool, plimsoll):
    plimsoll("run", "--detach", "-append", "hold = true", "--", "true")
    assert "yet to enter the queue" in plimsoll("run", "--after", 1, "--", "./staged", "mark:a", status=1).stderr
    plimsoll("run", "--detach", "--after", 1, "--", "./staged", "mark:b")
    plimsoll("run", "--detach", "--after", 3, "--", "./staged", "mark:c")
    assert "Job 4.0 cannot start" in plimsoll("wait", "-all", status=1).stdout
    plimsoll("rm", 3)
    assert "was removed" in plimsoll("wait", 4, status=1).stdout
    plimsoll("release", 1)
    plimsoll("wait", 2)
    assert pool.marks() == ["a"]


def test_a_reader_that_has_had_enough_ends_the_jobs(pool, plimsoll):
    with plimsoll.start("run", "--", "sh", "-c", "while :; do echo y; sleep 0.01; done",
                        stderr=subprocess.PIPE) as run:
        run.stdout.readline()
        run.stdout.close()
        assert (run.wait(PATIENCE_S), run.stderr.read()) == (-signal.SIGPIPE, "")
    assert pool.result("1.0", "JobStatus") == "3"


def test_a_reader_that_goes_before_the_summary_is_not_taken_for_a_failed_job(pool, plimsoll):
    with plimsoll.start("run", "--each", "./staged", "wait:go", stderr=subprocess.STDOUT) as run:
        assert "submitted" in run.stdout.readline()
        run.stdout.close()
        pool.open("go")
        assert run.wait(PATIENCE_S) == -signal.SIGPIPE


def test_a_detached_command_keeps_its_output(plimsoll):
    job = plimsoll("run", "--detach", "--", "echo", "hello").stdout.strip()
    plimsoll("wait", job)
    assert plimsoll("tail", job).stdout == "hello\n"


def test_failed_runs_the_rest_of_a_list_that_has_been_mended(pool, plimsoll):
    assert "nothing has failed" in plimsoll("run", "--failed", status=2).stderr
    lines = ["./staged mark:a", "echo why >&2; exit 2", "./staged mark:a", "test -e go && ./staged mark:c"]
    said = plimsoll("run", "--commands", plimsoll.write("list", "\n".join(lines)), status=1).stderr
    assert "Job 1.1 failed with exit code 2: echo why >&2; exit 2\n  | why\n" in said
    plimsoll.write("list", "\n".join(["./staged mark:b", lines[3], lines[0], lines[2]]))
    plimsoll("run", "--failed", "--commands", "list", status=1)
    pool.open("go")
    plimsoll("run", "--failed")
    assert "nothing to run again" in plimsoll("run", "--failed").stderr
    assert sorted(pool.marks()) == ["a", "a", "b", "c"]


def test_failed_keeps_each_jobs_number_and_replaces_those_that_are_held(pool, plimsoll):
    said = pool.run("mark:$(Process) $(step_)", queue="step_ in (exit:0, take:300, exit:1)", status=1).stdout
    assert "Job 1.2 failed with exit code 1: staged mark:2 exit:1" in said
    plimsoll.write("job.sub", plimsoll.read("job.sub").replace("exit:1", "take:1"))
    assert "2 job(s) submitted" in plimsoll("run", "--failed", "job.sub", "-append", "request_memory = 512").stdout
    assert sorted(pool.marks()) == ["0", "1", "1", "2", "2"] and pool.result("1.1", "JobStatus") == "3"
    assert "NAME=VALUE" in plimsoll("run", "--failed", "job.sub", "sample=other", status=2).stderr


def test_failed_tells_queue_statements_apart_when_one_is_taken_out(pool, plimsoll):
    def write(*names):
        plimsoll.write("job.sub", "shell = test -e $(name).in && ./staged mark:$(name)\n" +
                       "".join(f"name = {name}\nqueue\n" for name in names))
    write("a", "b", "c")
    pool.open("a.in", "c.in")
    plimsoll("run", "job.sub", status=1)
    write("b", "c")
    pool.open("b.in")
    plimsoll("run", "--failed", "job.sub")
    assert sorted(pool.marks()) == ["a", "b", "c"]


@pytest.mark.parametrize("errors", ["", "error = err"])
def test_a_failure_names_its_item_and_shows_its_last_words(plimsoll, errors):
    plimsoll.write("fails", "#!/bin/sh\ncat >&2; exit 1\n")
    plimsoll.write("sample", "no good\n")
    plimsoll.write("job.sub", f"executable = fails\ninput = $(item)\n{errors}\nqueue in (sample)\n")
    assert "exit code 1: fails (item sample)\n  | no good\n" in plimsoll("run", "job.sub", status=1).stdout


REOPENS = "echo one; echo two >/dev/stdout; echo w1 >&2; echo w2 >/dev/stderr; echo three | tee /dev/stderr; echo four"
REOPENED = ("one\ntwo\nthree\nfour\n", "w1\nw2\nthree\n")


@pytest.mark.parametrize("form", [["--", "sh", "-c", REOPENS], ["--commands", "list"], ["--each", f"{REOPENS} #", "x"]])
def test_a_job_that_opens_its_output_anew_loses_none_of_it(plimsoll, form):
    plimsoll.write("list", REOPENS)
    done = plimsoll("run", *form)
    assert done.stdout == REOPENED[0] and REOPENED[1] in done.stderr


def test_only_a_submit_files_own_output_is_a_file_to_the_job(plimsoll):
    plimsoll.write("job.sub", f"shell = {REOPENS}; exit 1\noutput = out\nqueue\n")
    assert "  | w1\n  | w2\n  | three\n" in plimsoll("run", "job.sub", status=1).stdout
    assert plimsoll.read("out") == "two\nthree\nfour\n"


def test_output_and_errors_keep_their_order_where_they_go_to_one_place(plimsoll):
    script = "for i in $(seq 200); do echo $i; echo e$i >&2; done"
    with plimsoll.start("run", "--", "sh", "-c", script, stderr=subprocess.STDOUT) as run:
        assert run.stdout.read() == "".join(f"{i}\ne{i}\n" for i in range(1, 201))


def test_output_is_kept_while_neither_the_service_nor_the_client_lives(pool, plimsoll):
    script = "echo early; ./staged wait:go; seq 100000 > /dev/stdout; ./staged mark:written"
    with plimsoll.start("run", "--", "sh", "-c", script) as run:
        assert run.stdout.readline() == "early\n"
        run.kill()
    service = service_pid(plimsoll)
    os.kill(service, signal.SIGSTOP)
    pool.open("go")
    pool.marked("written")
    os.kill(service, signal.SIGKILL)
    plimsoll("wait", 1)
    assert plimsoll("tail", "--whole", 1).stdout == "early\n" + "".join(f"{n}\n" for n in range(1, 100001))


def test_a_job_whose_output_cannot_be_kept_is_held(pool, plimsoll):
    plimsoll("run", "--detach", "--", "sh", "-c", "./staged mark:begun wait:go; echo precious")
    pool.marked("begun")
    (plimsoll.home / "output" / "1" / "0.out").mkdir()
    pool.open("go")
    said = plimsoll("wait", 1, status=1).stdout
    assert "output was lost" in said and "0.out: Is a directory" in said


@pytest.mark.parametrize("first, second, shown", [
    ("seq 30000", "seq 50000", [50000]), ("seq 3", "seq 3", [3]),
    ("seq 30000; echo 1", "seq 50000", [30000, 1, 50000])])
def test_a_second_run_is_shown_from_where_the_first_stopped_unless_it_differs(plimsoll, first, second, shown):
    line = f"if mkdir tried 2>/dev/null; then {first}; false; else {second}; fi"
    assert plimsoll("run", "--retries", 1, "--", "sh", "-c", line).stdout.split() == \
        [str(number) for last in shown for number in range(1, last + 1)]


def test_a_job_whose_copier_is_killed_is_held_and_the_next_gets_another(pool, plimsoll):
    pool.configure(NUM_CPUS=1)
    plimsoll("run", "--detach", "--", "sh", "-c", "echo $PPID > guard; ./staged mark:begun wait:go; echo precious")
    pool.marked("begun")
    guard = pool.marks("guard")[0]
    children = Path(f"/proc/{guard}/task/{guard}/children").read_text().split()
    [copier] = [pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "job-output\n"]
    kill(int(copier))
    pool.open("go")
    assert "output was lost: the process that wrote it was killed" in plimsoll("wait", 1, status=1).stdout
    assert plimsoll("run", "--", "echo", "next").stdout == "next\n"


def test_the_last_words_of_a_job_that_enlarged_its_pipe_are_its_last(plimsoll):
    plimsoll.write("fails", "#!/usr/bin/python3\nimport fcntl, os\nfcntl.fcntl(2, fcntl.F_SETPIPE_SZ, 1 << 20)\n"
                   "os.write(2, b'noise\\n' * 170000 + b'cause\\n')\nos._exit(1)\n")
    plimsoll.write("job.sub", "executable = fails\nqueue\n")
    assert "  | noise\n  | cause\n" in plimsoll("run", "job.sub", status=1).stdout


def test_a_list_shows_only_the_last_run_of_each_job(plimsoll):
    line = "if mkdir tried 2>/dev/null; then echo first; false; else echo second; fi"
    assert plimsoll("run", "--retries", 1, "--commands", "-", input=line).stdout == "second\n"


def test_failed_never_gives_a_job_the_numbered_file_of_one_that_succeeded(pool, plimsoll):
    def write(items, output="out.$(Process)"):
        plimsoll.write("job.sub", f"shell = ls $(item)\noutput = {output}\nqueue in ({items})\n")
    pool.open("a", "c")
    write("a b c")
    plimsoll("run", "job.sub", status=1)
    pool.open("b", "d", "e")
    write("a c b")
    assert "job.sub:2:1: the jobs have changed places, so 'b'" in plimsoll("run", "--failed", status=2).stderr
    write("c b a d")
    plimsoll("run", "--failed")
    assert [plimsoll.read(f"out.{number}") for number in range(4)] == ["a\n", "b\n", "c\n", "d\n"]
    write("e c b a d", "$(item).$(Process)")
    plimsoll("run", "--failed")
    assert plimsoll.read("e.0") == "e\n"


def test_a_job_with_no_item_is_named_by_its_command_alone(plimsoll):
    plimsoll.write("job.sub", "shell = exit 3\nqueue 2\n")
    assert "Job 1.1 failed with exit code 3: exit 3\n" in plimsoll("run", "job.sub", status=1).stdout


def test_a_last_line_with_no_end_is_ended_only_on_standard_error(plimsoll):
    done = plimsoll("run", "--each", "printf {}; printf warning-{} >&2", "a", "b")
    assert done.stdout == "ab" and "warning-a\n" in done.stderr and "warning-b\n" in done.stderr


def test_a_detached_command_that_wrote_nothing_shows_nothing(plimsoll):
    plimsoll("run", "--detach", "--", "true")
    plimsoll("wait", 1)
    assert plimsoll("tail", "-stderr", 1).stdout == ""


def test_a_line_break_in_a_variable_begins_no_attribute_of_an_epoch(pool, plimsoll):
    pool.configure(JOB_EPOCH_HISTORY=plimsoll.work / "epochs")
    plimsoll.env["TEXT"] = "a\nForged = 1\nb"
    plimsoll("run", "--", "true")
    plimsoll("off")
    lines = [line for line in plimsoll.read("epochs").splitlines() if "Forged" in line]
    assert len(lines) == 1 and lines[0].startswith('Environment = "') and lines[0].endswith('"')
