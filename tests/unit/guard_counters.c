/* The procfs meter on a machine whose cheap figures are as coarse as with 128 CPUs. */
#include "unit.h"

#include "guard/meter/procfs_meter.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HELD_MIB = 40, ERROR_MIB = 128 };

static struct {
    Tree tree;
    ProcfsMeter meter;
    pid_t pid;
} job;

static int start_job(void **state)
{
    (void)state;
    Error err;
    int ready[2] = {-1, -1};
    assert_true(tree_open(&job.tree, 1, &err) && pipe(ready) == 0);
    tree_reset(&job.tree);
    job.meter = (ProcfsMeter){.counter_error_bytes = ERROR_MIB * MIB};
    procfs_meter_reset(&job.meter, &job.tree);
    job.pid = fork();
    if (job.pid == 0) {
        dup2(ready[1], STDOUT_FILENO);
        execlp("dd", "dd", "if=/dev/zero", "bs=40M", "count=1", NULL); /* nobody reads it all */
        _exit(1);
    }
    close(ready[1]);
    AUTO_BUF Buf text = {0};
    ProcStat stat = {0};
    assert_int_equal(read(ready[0], &(char){0}, 1), 1);
    while (proc_read_stat(job.pid, &stat, &text) && stat.state != 'S')
        usleep(1000);
    usleep(1000); /* the clock of a process that is just falling asleep moves once more */
    return 0;
}

static int end_job(void **state)
{
    (void)state;
    kill(job.pid, SIGKILL);
    procfs_meter_free(&job.meter);
    tree_close(&job.tree);
    return waitpid(job.pid, NULL, 0) != job.pid;
}

static int64_t read_mib(int64_t limit_mib)
{
    Pace calm = {.level_bytes = TIB};
    return procfs_meter_read(&job.meter, &job.tree, limit_mib * MIB, &calm).least / MIB;
}

/* The process then seems asleep, so the meter keeps this figure and does not read another. */
static void miscount(int64_t mib)
{
    read_mib(TIB / MIB);
    job.tree.processes.items[0]->memory.anon = mib * MIB;
    job.tree.processes.items[0]->ran_at_ns = job.tree.ran_at_ns = 0;
}

TEST(a_figure_that_is_too_high_kills_no_job)
{
    miscount(HELD_MIB + 100);
    assert_in_range(read_mib(64), HELD_MIB, 63);
}

TEST(a_job_that_is_over_by_less_than_the_error_is_counted_and_found_out)
{
    assert_in_range(read_mib(32), HELD_MIB, HELD_MIB + 1);
}

TEST(a_job_that_is_over_by_more_needs_no_count)
{
    miscount(1000);
    assert_int_equal(read_mib(64), 1000 - ERROR_MIB);
}

int main(void)
{
#define WITH_A_JOB(test) cmocka_unit_test_setup_teardown(test, start_job, end_job)
    const struct CMUnitTest tests[] = {
        WITH_A_JOB(a_figure_that_is_too_high_kills_no_job),
        WITH_A_JOB(a_job_that_is_over_by_less_than_the_error_is_counted_and_found_out),
        WITH_A_JOB(a_job_that_is_over_by_more_needs_no_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
