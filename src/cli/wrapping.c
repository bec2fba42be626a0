/* Whatever goes wrong before the job starts, it runs. The starter's error file would rerun it for
 * ever. */
#include "cli/wrapping.h"

#include "cli/output.h"
#include "sys/fd.h"
#include "wrapper/beacon.h"
#include "wrapper/chirp.h"
#include "wrapper/guarded_run.h"
#include "wrapper/site.h"
#include "wrapper/tidings.h"

#include <inttypes.h>

/* A machine whose watcher never comes back must not start one job for ever. */
enum { MOST_ABANDONED_RUNS = 3 };

static const char *const *command_line(Arena *arena, const Site *site, char **job_argv)
{
    VEC(const char *) words = {0};
    if (site->wrapper)
        VEC_PUSH_IN(arena, &words, site->wrapper);
    for (char **word = job_argv; *word; word++)
        VEC_PUSH_IN(arena, &words, *word);
    VEC_PUSH_IN(arena, &words, NULL);
    return words.items;
}

/* Both the job's owner and the administrator hear of it. */
static void tell_of_fault(const Site *site, const char *text)
{
    complain("%s", text);
    tidings_send(site->watcher, TIDING_FAULT, text);
}

/* A job is judged by its peak, once it has ended: a rule that only warns is not watched for. */
static void record_warning(Arena *arena, const Site *site, const GuardedRun *run)
{
    const Notice *warning = site_warning_at(arena, site, supervisor_usage(run->supervisor));
    if (!warning)
        return;
    complain("%s", warning->text);
    tidings_send(site->watcher, TIDING_WARNING, "");
    AUTO_CLOSE int fd = chirp_open();
    AUTO_BUF Buf text = {0};
    chirp_quote(&text, warning->text);
    chirp_set_later(fd, ATTR_GUARD_WARNING, buf_cstr(&text));
}

void wrapping_print_remark(const char *text)
{
    complain("%s", text);
}

void wrapping_tell_of_stop(const char *what, const Verdict *verdict)
{
    complain("stopped the %s at %" PRId64 " MB of memory, over its limit of %" PRId64
             " MB; " NEED_IS_UNKNOWN,
             what, verdict->used_mib, verdict->limit_mib);
}

/* If the lines were removed while the job ran, its next run is under the site's policy alone. */
static void ask_for_hold(const Site *site, const GuardedRun *run)
{
    Error err;
    tidings_send(site->watcher, TIDING_STOP, "");
    if (!site->can_hold)
        error_set(&err, NO_ORIGIN, 0, "a later PREEMPT has replaced that of wrapper-config");
    else if (beacon_show((Overrun){run->verdict->used_mib, run->verdict->limit_mib}, site->watcher,
                         run->signal_fd, &err))
        return;
    complain("it cannot be held: %s", err.message);
    error_add_context(&err, NO_ORIGIN, "a job that plimsoll stopped for memory could not be held");
    tidings_send(site->watcher, TIDING_FAULT, err.message);
    if (site->can_hold &&
        ad_get_int(site->terms.job, "NumShadowExceptions", 0) < MOST_ABANDONED_RUNS)
        starter_abandon_run(err.message);
}

/* The starter runs the sshd of condor_ssh_to_job beside the job, and under the wrapper too. */
static bool is_login(char **job_argv)
{
    const char *beside = getenv("_CONDOR_JOB_PIDS");
    for (char **word = job_argv; beside && *beside && *word; word++) {
        if (strstr(*word, "/.condor_ssh_to_job_"))
            return true;
    }
    return false;
}

int wrapping_run(char **job_argv)
{
    AUTO_ARENA Arena arena = {0};
    Error err;
    Site site;
    if (!site_read(&arena, &site, &err))
        tell_of_fault(&site, err.message);
    RunPlan plan = {.argv = command_line(&arena, &site, job_argv),
                    .terms = &site.terms,
                    .is_login = is_login(job_argv),
                    .remark = wrapping_print_remark};

    GuardedRun run;
    if (!site.terms.slot || !guarded_run_open(&run, &err)) {
        if (site.terms.slot)
            tell_of_fault(
                &site, arena_printf(&arena, "this job runs with no memory limit: %s", err.message));
        run_without_guard(&plan, &err);
        return complain_of(&err, launch_failure_status(&err));
    }
    if (!guarded_run_follow(&run, &plan, &err))
        complain_of(&err, 0);
    else if (!plan.is_login)
        record_warning(&arena, &site, &run);
    if (run.verdict)
        wrapping_tell_of_stop(plan.is_login ? "login" : "job", run.verdict);
    if (run.verdict && !plan.is_login)
        ask_for_hold(&site, &run);
    return guarded_run_close(&run);
}
