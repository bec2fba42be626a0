#include "base/counts.h"
#include "classad/print.h"
#include "cli/args.h"
#include "cli/output.h"
#include "cli/tending.h"
#include "sys/identity.h"

#include <errno.h>
#include <poll.h>

enum {
    FLAG_SHRINK = 1,
    FLAG_MAX,
    FLAG_DRY_RUN,
    FLAG_ONCE,
    FLAG_ALL,
    FLAG_CONSTRAINT,
    FLAG_NAME,
    FLAG_POOL,
};

enum { STATUS_FAILED = 1, STATUS_REFUSED = 2 };

static const Flag flags[] = {
    {FLAG_SHRINK, "--shrink", NULL, "also lower idle jobs' requests to what their siblings used"},
    {FLAG_MAX, "--max", "SIZE", "give no job more than this"},
    {FLAG_DRY_RUN, "--dry-run", NULL, "print the condor_* commands of one pass; change nothing"},
    {FLAG_ONCE, "--once", NULL, "make one pass and exit, as from cron"},
    {FLAG_ALL, "-a|ll", NULL, "every user's jobs, for a queue superuser"},
    {FLAG_ALL, "-allusers"},
    {FLAG_CONSTRAINT, "-c|onstraint", "EXPR", "only the jobs for which this is true"},
    {FLAG_NAME, "-n|ame", "SCHEDD", "another schedd than this machine's"},
    {FLAG_POOL, "-p|ool", "HOST", "its collector"},
    {0},
};

typedef struct {
    Tending tending;
    bool once;
    bool ends_with_jobs; /* only jobs and clusters were named, so no more can come */
} Tend;

static void add_owner(Buf *who, const char *name)
{
    buf_printf(who, "%s%s == ", who->len ? " || " : "", strchr(name, '@') ? "User" : "Owner");
    value_print(who, value_string(str_from(name)), SYNTAX_OLD);
}

/* A DAG's manager stands for its nodes, and those of its sub-DAGs. */
static void add_job(Buf *who, JobId id)
{
    buf_printf(who, "%sClusterId == %d", who->len ? " || " : "", id.cluster);
    if (id.proc != ANY_PROC)
        buf_printf(who, " && ProcId == %d", id.proc);
    if (id.proc <= 0)
        buf_printf(who, " || DAGManJobId =?= %d || JobBatchId =?= \"%d.0\"", id.cluster,
                   id.cluster);
}

static void read_arguments(Tend *tend, Args *args, Arena *arena)
{
    Tending *tending = &tend->tending;
    AUTO_BUF Buf who = {0};
    AUTO_BUF Buf only = {0};
    bool all = false, names_owner = false;
    while (args_next(args)) {
        JobId id;
        Error err;
        switch (args->id) {
        case FLAG_SHRINK:
            tending->options.shrinks = true;
            break;
        case FLAG_MAX:
            tending->options.max_mib = args_size_mib(args);
            break;
        case FLAG_DRY_RUN:
            tending->is_dry_run = tend->once = true;
            break;
        case FLAG_ONCE:
            tend->once = true;
            break;
        case FLAG_ALL:
            all = true;
            break;
        case FLAG_CONSTRAINT:
            if (!expr_parse(arena, str_from(args->value), &err))
                args_refuse(args, "the constraint is not an expression: %s", err.message);
            buf_printf(&only, " && (%s)", args->value);
            break;
        case FLAG_NAME:
            tending->schedd.name = args->value;
            break;
        case FLAG_POOL:
            tending->schedd.pool = args->value;
            break;
        default:
            if (job_id_parse(str_from(args->value), &id))
                add_job(&who, id);
            else if (!args->value[0] || ascii_is_digit(args->value[0]))
                args_refuse(args, "'%s' is neither a job, a cluster nor a user", args->value);
            else
                add_owner(&who, args->value), names_owner = true;
        }
    }
    if (all && who.len)
        args_refuse(args, "give -all, or name jobs and users, but not both");
    tend->ends_with_jobs = who.len && !names_owner;
    if (!all && !who.len)
        add_owner(&who, user_name());
    tending->constraint =
        arena_printf(arena, "(%s)%s", all ? "true" : buf_cstr(&who), buf_cstr(&only));
}

static bool any_is_unfinished(const JobAds *jobs)
{
    VEC_EACH(job, jobs) {
        int64_t status = ad_get_int(*job, "JobStatus", 0);
        if (status != JOB_COMPLETED && status != JOB_REMOVED)
            return true;
    }
    return false;
}

static int tend_once(Tending *tending)
{
    AUTO_ARENA Arena arena = {0};
    TendingPass pass;
    Error err;
    if (!tending_pass(tending, &arena, &pass, &err)) {
        complain("the schedd cannot be asked now, so nothing was changed: %s", err.message);
        return STATUS_FAILED;
    }
    if (pass.postponed)
        complain("%s must wait for the next pass", counted(pass.postponed, "job").text);
    return pass.was_refused || tending->slots.mib < 0 ? STATUS_FAILED : 0;
}

static int tend_on(Tend *tend)
{
    for (bool is_first = true;; poll(NULL, 0, (int)tending_rest_ms(&tend->tending))) {
        AUTO_ARENA Arena arena = {0};
        TendingPass pass;
        Error err;
        if (!tending_pass(&tend->tending, &arena, &pass, &err)) {
            tending_tell_of_failure(&tend->tending, &err);
            continue;
        }
        if (tend->ends_with_jobs && !any_is_unfinished(&pass.queued)) {
            say("None of those jobs is left to tend.");
            return 0;
        }
        if (is_first)
            say_aside("Tending %s%s. Ctrl-C ends this, and leaves the jobs as they are.",
                      counted(pass.queued.count, "job").text,
                      tend->ends_with_jobs ? "" : ", and any that come");
        is_first = false;
    }
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Tend tend = {0};
    read_arguments(&tend, args, &arena);
    Error err;
    if (!tool_find(&arena, "condor_q", &err))
        return complain_of(&err, STATUS_REFUSED);
    tending_begin(&tend.tending);
    int status = tend.once ? tend_once(&tend.tending) : tend_on(&tend);
    tending_end(&tend.tending);
    return status;
}

const Command tend_command = {
    .name = "tend",
    .summary = "Give the jobs in a real HTCondor queue the memory that they need",
    .usage = "[OPTION...] [JOB | CLUSTER | USER]...",
    .description =
        "Looks after your jobs on a real schedd, whatever submitted them, through HTCondor's own "
        "condor_q, condor_qedit and condor_release. It raises and releases those that are held for "
        "memory, and raises their idle siblings before they fail too. No job gets more than the "
        "pool's largest slot. A person's hold, or one for another cause, is never touched.\n\n"
        "With --shrink it also lowers the requests of idle jobs to what their finished siblings "
        "used. Such a job goes back to its old request by itself if it is held for memory.\n\n"
        "Each change is recorded in the job's ad, and it is safe to kill at any time. It runs "
        "until then; or, given only jobs, clusters or the managers of DAGs, until those have "
        "ended. With --once it exits with 1 if the schedd did not answer or refused a change.",
    .examples = "plimsoll tend\n"
                "plimsoll tend --shrink --max 32GB 4711\n"
                "plimsoll tend --dry-run\n"
                "plimsoll tend -all --once",
    .flags = {flags},
    .run = run,
};
