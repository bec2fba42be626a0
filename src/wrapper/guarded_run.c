#include "wrapper/guarded_run.h"

#include "guard/relay.h"
#include "policy/guard_report.h"
#include "sys/exec_array.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"
#include "wrapper/chirp.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

bool guarded_run_open(GuardedRun *run, Error *err)
{
    /* If the job has a cgroup, that is the starter's to arrange and to remove. */
    *run = (GuardedRun){.supervisor = supervisor_new(METER_PROCFS, NULL, err), .signal_fd = -1};
    return run->supervisor;
}

/* A job that checkpoints is started many times in one run, and each guard sees only its part. */
static void report_usage(const Supervisor *supervisor)
{
    AUTO_CLOSE int fd = chirp_open();
    if (fd < 0)
        return;
    AUTO_BUF Buf text = {0};
    int64_t peak_mib = divide_up(supervisor_usage(supervisor).memory_bytes, MIB);
    int64_t earlier_mib = chirp_get_number(fd, ATTR_GUARD_PEAK);
    buf_add_int(&text, MAX(MAX(peak_mib, earlier_mib), 1));
    chirp_set_later(fd, ATTR_GUARD_PEAK, buf_cstr(&text));

    buf_clear(&text);
    buf_add_char(&text, '"');
    supervisor_timeline(supervisor, &text);
    buf_add_char(&text, '"');
    chirp_set_later(fd, ATTR_GUARD_TIMELINE, buf_cstr(&text));
}

/* The starter fetches a core file only under the pid that it knows, which is ours. */
static void claim_core_file(pid_t job)
{
    char from[32], to[32];
    snprintf(from, sizeof from, "core.%d", job);
    snprintf(to, sizeof to, "core.%d", getpid());
    (void)rename(from, to);
}

static bool starter_offers_container_login(void)
{
    AUTO_ARENA Arena arena = {0};
    return access(path_join(&arena, scratch_folder(), ".docker_sock"), F_OK) == 0;
}

bool guarded_run_follow(GuardedRun *run, const RunPlan *plan, Error *err)
{
    Launch launch = {.argv = plan->argv, .program = plan->program, .attached = true};
    run->signal_fd = relay_open(err);
    if (run->signal_fd < 0 ||
        supervisor_start(run->supervisor, &launch, plan->terms, err) != LAUNCH_DONE) {
        run->wait_status = W_EXITCODE(launch_failure_status(err), 0);
        return false;
    }
    pid_t job = supervisor_first_pid(run->supervisor);

    /* For condor_ssh_to_job, a starter enters the container of our child with the lowest pid. */
    if (starter_offers_container_login())
        supervisor_renew_sentinel(run->supervisor);

    GuardEvent event;
    while ((event = relay_next(run->supervisor, run->signal_fd)).kind != GUARD_ENDED) {
        if (event.kind == GUARD_NOTICE && event.notice->kind == NOTICE_REMARK)
            plan->remark(event.notice->text);
    }
    run->verdict = event.verdict;
    run->wait_status = event.verdict ? W_EXITCODE(0, SIGKILL) : event.wait_status;
    if (WIFSIGNALED(run->wait_status) && WCOREDUMP(run->wait_status))
        claim_core_file(job);
    if (!plan->is_login)
        report_usage(run->supervisor);
    return true;
}

int guarded_run_close(GuardedRun *run)
{
    fd_close(&run->signal_fd);
    supervisor_free(run->supervisor);
    return relay_status(run->wait_status);
}

void run_without_guard(const RunPlan *plan, Error *err)
{
    if (plan->program)
        execv(plan->program, as_exec_array(plan->argv));
    else
        execvp(plan->argv[0], as_exec_array(plan->argv));
    error_set_errno(err, "cannot run %s", plan->program ? plan->program : plan->argv[0]);
}

int launch_failure_status(const Error *err)
{
    return err->code == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

bool starter_abandon_run(const char *reason)
{
    AUTO_ARENA Arena arena = {0};
    const char *path = getenv("_CONDOR_WRAPPER_ERROR_FILE");
    Error ignored;
    return file_replace(path ? path : path_join(&arena, scratch_folder(), ".job_wrapper_failure"),
                        str_from(reason), 0644, FILE_ATOMIC, &ignored);
}
