#include "cli/shipped_guard.h"

#include "cli/output.h"
#include "cli/wrapping.h"
#include "policy/guard_report.h"
#include "schedd/retries.h"
#include "sys/fd.h"
#include "sys/path.h"
#include "wrapper/beacon.h"
#include "wrapper/chirp.h"
#include "wrapper/guarded_run.h"
#include "wrapper/site.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STATUS_REFUSED = 2,

    /* A shadow applies the job's rules once a minute by default, and whenever the starter reports.
     */
    HOLD_PATIENCE_MS = 660 * 1000,
    REPORT_AGAIN_MS = 10 * 1000,
};

/* If we were transferred so was the program, as an input, which need not be executable. */
static const char *find_program(Arena *arena, const Ad *job, const char *self)
{
    const char *program = ad_get_string(job, ATTR_OWN_CMD, "");
    const char *our_folder = path_folder(arena, self);
    if (!ad_get_bool(job, ATTR_OWN_CMD_IS_SENT, false) ||
        strcmp(path_name(arena, path_folder(arena, our_folder)), ".plimsoll") == 0)
        return path_join(arena, ".", program);
    const char *copy = path_join(arena, our_folder, path_name(arena, program));
    (void)chmod(copy, 0755);
    return copy;
}

/* A stop would pass for an exit unless the starter takes our word, and the job's rules act on it.
 */
static bool stop_can_be_answered(const Ad *job)
{
    const Expr *hold = ad_get_expr(job, "PeriodicHold");
    AUTO_CLOSE int fd = chirp_open();
    return hold && retries_answer_stops(hold) && ad_has(job, "JobCurrentStartDate") &&
           chirp_set_later(fd, ATTR_GUARD_VERSION, "\"" PLIMSOLL_VERSION "\"");
}

/* An exit would have the starter send what output there is, so we wait to be held. */
static void report_stop(Arena *arena, const Site *site, const GuardedRun *run)
{
    const Ad *job = site->submitted;
    int64_t slot_mib = ad_get_int(site->terms.slot, "Memory", 0);
    Overrun overrun = {run->verdict->used_mib, MAX(run->verdict->limit_mib, slot_mib)};
    const char *record = arena_printf(arena, "[Run=%" PRId64 ";Used=%" PRId64 ";Limit=%" PRId64 "]",
                                      ad_get_int(job, "JobCurrentStartDate", 0), overrun.used_mib,
                                      overrun.limit_mib);

    /* What is sent while the starter has lost its shadow is lost too. */
    bool is_in_ad = false;
    for (int waited_ms = 0; waited_ms < HOLD_PATIENCE_MS; waited_ms += REPORT_AGAIN_MS) {
        AUTO_CLOSE int fd = is_in_ad ? -1 : chirp_open();
        is_in_ad = is_in_ad || chirp_set_now(fd, ATTR_GUARD_STOP, record);
        chirp_set_later(fd, ATTR_GUARD_STOP, record);
        if (await_order_to_stop(run->signal_fd, REPORT_AGAIN_MS))
            return;
    }
    starter_abandon_run("plimsoll stopped the job for memory, and the shadow did not answer");
}

/* HTCondor holds a job that cannot be run. */
static void report_failure(const Ad *job, const Error *err)
{
    AUTO_BUF Buf record = {0};
    buf_printf(&record,
               "[Run=%" PRId64 ";Errno=%d;Reason=", ad_get_int(job, "JobCurrentStartDate", 0),
               err->code);
    chirp_quote(&record, err->message);
    buf_add_char(&record, ']');
    AUTO_CLOSE int fd = chirp_open();
    chirp_set_later(fd, ATTR_GUARD_FAILURE, buf_cstr(&record));
    complain_of(err, 0);
}

int shipped_guard_run(char **argv)
{
    AUTO_ARENA Arena arena = {0};
    Error err;
    Site site;
    (void)site_read(&arena, &site, &err); /* a broken policy is not the job's concern */
    const Ad *job = site.submitted;
    if (!ad_has(job, ATTR_OWN_CMD)) {
        complain("this copy runs only as a job that `plimsoll submit --htcondor` sent");
        return STATUS_REFUSED;
    }
    RunPlan plan = {.program = find_program(&arena, job, argv[0]),
                    .terms = &site.terms,
                    .remark = wrapping_print_remark};
    argv[0] = arena_cstr(&arena, str_from(plan.program));
    plan.argv = (const char *const *)argv;

    /* On a machine that has the wrapper, the job is under a guard already. */
    GuardedRun run;
    if (!site.terms.slot || site.can_hold || !stop_can_be_answered(job) ||
        !guarded_run_open(&run, &err)) {
        run_without_guard(&plan, &err);
        report_failure(job, &err);
        return launch_failure_status(&err);
    }
    if (!guarded_run_follow(&run, &plan, &err))
        report_failure(job, &err);
    if (run.verdict) {
        wrapping_tell_of_stop("job", run.verdict);
        report_stop(&arena, &site, &run);
    }
    return guarded_run_close(&run);
}
