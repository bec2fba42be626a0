/* Which jobs are siblings. */
#include "unit.h"

#include "job/program.h"

static void assert_program(const char *executable, const char *arguments, const char *expected)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf program = {0};
    Ad *job = ad_new(&arena, NULL);
    ad_set_string(job, "Cmd", executable);
    ad_set_string(job, "Arguments", arguments);
    job_add_program(&program, job);
    assert_string_equal(buf_cstr(&program), expected);
}

TEST(a_program_is_its_executable_and_any_script)
{
    assert_program("/bin/sort", "a.txt", "/bin/sort");
    assert_program("/usr/bin/python3.11", "-u fit.py 7", "/usr/bin/python3.11 fit.py");
    assert_program("/bin/bash", "python3_job.sh 7", "/bin/bash python3_job.sh");
    assert_program("/bin/bash", "01.sh 7", "/bin/bash 01.sh");
    assert_program("/usr/bin/env", "A=1 ./fit 7", "/usr/bin/env ./fit");
    assert_program("/bin/sh", "-c './fit 7 && rm a'", "/bin/sh ./fit");
}

TEST(what_only_runs_another_program_is_seen_through)
{
    assert_program("/usr/bin/env", "bash e.sh 7", "/usr/bin/env bash e.sh");
    assert_program("/bin/sh", "-c 'python3 fit.py 7'", "/bin/sh python3 fit.py");
    assert_program("/usr/bin/timeout", "10m nice -n 5 ./fit 7", "/usr/bin/timeout nice ./fit");
    assert_program("/usr/bin/env", "bash /w/1a/call-sort/shard-2/execution/script",
                   "/usr/bin/env bash /w/*/call-sort/execution/script");
}

TEST(what_prepares_for_a_command_is_left_out)
{
    assert_program("/bin/sh", "-c 'cd run7 && ./fit 7'", "/bin/sh ./fit");
    assert_program("/bin/sh", "-c 'set -e; . ./env.sh\nexport A=1 &&plot'", "/bin/sh plot");
    assert_program("/bin/sh", "-c 'mkdir a;'", "/bin/sh mkdir");
}

TEST(a_line_of_shell_goes_by_each_of_its_programs)
{
    assert_program("/bin/sh", "-c 'head x|xz -9 >y 2>&1'", "/bin/sh head | xz");
    assert_program("/bin/sh", "-c 'head x | jq \".a | .b\" # c; d'", "/bin/sh head | jq");
    assert_program("/bin/bash", "-lc 'gunzip a || exit; A=1 ./fit $(ls | wc)'",
                   "/bin/bash gunzip; ./fit");
    assert_program("/bin/sh", "-c 'for i in 1 2; do (./fit ''a;b''); done'", "/bin/sh ./fit");
    assert_program("/bin/bash", "-e run.sh 'a | b'", "/bin/bash run.sh");
}

TEST(inline_code_goes_by_its_text_without_numbers_and_strings)
{
    assert_program("/bin/python3", "-c 'import a; a.f(12, \"x.txt\")' 7",
                   "/bin/python3 import a; a.f(*, *)");
    assert_program("/bin/sh", "-c 'python3 -c \"import b;  b.g(''y'')\" | xz'",
                   "/bin/sh python3 import b; b.g(*) | xz");
    assert_program("/bin/perl", "-ne 'print if $. > 20' a", "/bin/perl print if $. > *");
    assert_program("/bin/python3", "fit.py -c 7", "/bin/python3 fit.py");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_is_its_executable_and_any_script),
        cmocka_unit_test(what_only_runs_another_program_is_seen_through),
        cmocka_unit_test(what_prepares_for_a_command_is_left_out),
        cmocka_unit_test(a_line_of_shell_goes_by_each_of_its_programs),
        cmocka_unit_test(inline_code_goes_by_its_text_without_numbers_and_strings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
