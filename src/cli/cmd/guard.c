#include "check/check.h"
#include "cli/args.h"
#include "cli/output.h"
#include "config/rules.h"
#include "guard/relay.h"
#include "policy/slot_ad.h"
#include "pool/inventory.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/identity.h"
#include "sys/resources.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/wait.h>

enum { FLAG_MEMORY = 1, FLAG_TIME, FLAG_CONFIG, FLAG_METER, FLAG_VERBOSE };
enum { REFUSED = 2, OUT_OF_TIME = 124, CANNOT_RUN = 126, NOT_FOUND = 127, STOPPED = 137 };
enum { GRACE_S = 5 };

static const Flag flags[] = {
    {FLAG_MEMORY, "--memory", "SIZE", "the limit: 512MB, 4GB (default: all that may be used here)"},
    {FLAG_TIME, "--time", "TIME", "stop it after that long: 90s, 10m, 1h30m"},
    {FLAG_CONFIG, "--config", "FILE", "apply the policy in this HTCondor config"},
    {FLAG_METER, "--meter", "METER", "auto (the default), cgroup or procfs"},
    {FLAG_VERBOSE, "-v", NULL, "say which meter is used and why, and at the end what was used"},
    {FLAG_VERBOSE, "--verbose", NULL, NULL},
    {0},
};

typedef struct {
    int64_t memory_mib; /* 0 if not given */
    int64_t time_ms;    /* likewise */
    const char *config;
    MeterChoice meter;
    bool verbose;
    const char *const *argv;
} Options;

static Options read_options(Args *args)
{
    Options options = {0};
    while (!options.argv && args_next(args)) {
        switch (args->id) {
        case FLAG_MEMORY:
            options.memory_mib = args_size_mib(args);
            break;
        case FLAG_TIME:
            options.time_ms = args_duration_ms(args);
            break;
        case FLAG_CONFIG:
            options.config = args->value;
            break;
        case FLAG_METER:
            if (!meter_choice_parse(str_from(args->value), &options.meter))
                args_refuse(args, "the meter is auto, cgroup or procfs, not '%s'", args->value);
            break;
        case FLAG_VERBOSE:
            options.verbose = true;
            break;
        default:
            options.argv = (const char *const *)(args->rest - 1);
        }
    }
    if (!options.argv)
        args_refuse(args, "there is no command to run");
    return options;
}

/* The command as rules would see it in a pool: a job on its first run. */
static Ad *make_job_ad(Arena *arena, const char *command, int64_t memory_mib)
{
    static const char *const ones[] = {"RequestCpus", "NumJobStarts", "NumShadowStarts",
                                       "JobRunCount"};
    static const char *const dates[] = {"QDate", "EnteredCurrentStatus", "JobStartDate",
                                        "JobCurrentStartDate", "JobCurrentStartExecutingDate"};
    Ad *job = ad_new(arena, NULL);
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        ad_set_int(job, ones[i], 1);
    for (size_t i = 0; i < COUNT_OF(dates); i++)
        ad_set_int(job, dates[i], clock_epoch_s());
    ad_set_int(job, "ClusterId", 0); /* in no queue */
    ad_set_int(job, "ProcId", 0);
    ad_set_int(job, "JobStatus", JOB_RUNNING);
    ad_set_int(job, "JobUniverse", UNIVERSE_VANILLA);
    ad_set_int(job, "RequestMemory", memory_mib);
    ad_set_int(job, "MemoryProvisioned", memory_mib);
    ad_set_string(job, "Cmd", command);
    return job;
}

static bool read_policy(Arena *arena, const char *path, GuardTerms *terms, const Ad **machine_ad,
                        Error *err)
{
    const Config *config =
        config_load_files(arena, &path, 1, (ConfigOptions){.allow_commands = true}, err);
    if (!config)
        return false;
    AUTO_BUF Buf findings = {0};
    bool is_usable = check_policy_is_usable(config, &findings);
    fputs(buf_cstr(&findings), stderr);
    if (!is_usable)
        return fail(err, "%s is refused, because its policy has an error", path);

    Machine machine;
    if (!inventory_take(&machine, arena, config_for_subsystem(config, "STARTD"), ".", err))
        return false;
    *machine_ad = machine.ad;
    terms->rules = config_rules(config, arena, err);
    return terms->rules;
}

static bool make_terms(Arena *arena, const Options *options, GuardTerms *terms, Error *err)
{
    *terms = (GuardTerms){.rules = rules_default(arena)};
    const Ad *machine = NULL;
    if (options->config && !read_policy(arena, options->config, terms, &machine, err))
        return false;
    int64_t memory_mib = options->memory_mib;
    if (!memory_mib)
        memory_mib = machine ? ad_get_int(machine, "Memory", 0) : usable_memory_mib("");
    terms->slot = slot_ad_new(arena, machine, 1, memory_mib);
    terms->job = make_job_ad(arena, options->argv[0], memory_mib);
    if (options->config)
        ad_set_string(terms->job, "Owner", user_name());
    return true;
}

static void tell_of_verdict(const char *command, const Verdict *verdict)
{
    if (verdict->for_memory)
        complain("stopped %s at %" PRId64 " MB of memory, over its limit of %" PRId64
                 " MB; " NEED_IS_UNKNOWN,
                 command, verdict->used_mib, verdict->limit_mib);
    else
        complain("stopped %s", command);
    if (verdict->code != REASON_OUT_OF_RESOURCES)
        complain("%s: %s", verdict->rule, verdict->reason);
}

static void tell_of_usage(const Supervisor *supervisor)
{
    Usage usage = supervisor_usage(supervisor);
    complain("peak memory %" PRId64 " MB, CPU time %s, run time %s",
             divide_up(usage.memory_bytes, MIB),
             duration_text(usage.user_cpu_seconds + usage.system_cpu_seconds).text,
             duration_text(usage.wall_seconds).text);
}

static GuardEvent follow(Supervisor *supervisor, int relay_fd, const Options *options, Ad *job)
{
    const char *command = options->argv[0];
    int64_t deadline_ms = options->time_ms ? clock_steady_ms() + options->time_ms : INT64_MAX;
    for (;;) {
        GuardEvent event = relay_next_until(supervisor, relay_fd, deadline_ms);
        if (event.kind == GUARD_ENDED)
            return event;
        if (event.kind == GUARD_WOKEN) {
            deadline_ms = INT64_MAX;
            ad_set_int(job, "JobMaxVacateTime", GRACE_S);
            if (supervisor_first_pid(
                    supervisor)) { /* else it ended in time, and left something behind */
                supervisor_stop(supervisor, SIGTERM);
                supervisor_signal(supervisor, SIGCONT);
            }
        } else if (event.kind == GUARD_NOTICE)
            complain("%s", event.notice->text);
        else if (event.kind == GUARD_SUSPENDED || event.kind == GUARD_RESUMED)
            complain("%s %s", event.kind == GUARD_SUSPENDED ? "suspended" : "continued", command);
    }
}

/* Gives a wait status, so that a death by a signal can be passed on once all is cleared up. */
static int supervise(Supervisor *supervisor, const Options *options, const GuardTerms *terms)
{
    if (options->verbose) {
        const MeterNote *meter = supervisor_meter(supervisor);
        complain("the meter is %s: %s", meter->name, meter->why);
    }
    Error err;
    AUTO_CLOSE int relay_fd = relay_open(&err);
    Launch launch = {.argv = options->argv, .attached = true};
    if (relay_fd < 0 || supervisor_start(supervisor, &launch, terms, &err) != LAUNCH_DONE)
        return W_EXITCODE(complain_of(&err, err.code == ENOENT ? NOT_FOUND : CANNOT_RUN), 0);

    relay_stand_aside();
    GuardEvent end = follow(supervisor, relay_fd, options, terms->job);
    if (end.verdict)
        tell_of_verdict(options->argv[0], end.verdict);
    else if (end.ordered)
        complain("stopped %s at its time limit of %s; how much longer it needs is not known",
                 options->argv[0], duration_text((double)options->time_ms / 1000).text);
    if (options->verbose)
        tell_of_usage(supervisor);
    if (end.ordered && !end.verdict)
        return W_EXITCODE(OUT_OF_TIME, 0);
    return end.verdict ? W_EXITCODE(STOPPED, 0) : end.wait_status;
}

static int run(Args *args)
{
    Options options = read_options(args);
    AUTO_ARENA Arena arena = {0};
    Error err;
    GuardTerms terms;
    Supervisor *supervisor = NULL;
    if (!make_terms(&arena, &options, &terms, &err) ||
        !(supervisor = supervisor_new(options.meter, NULL, &err)))
        return complain_of(&err, REFUSED);
    int wait_status = supervise(supervisor, &options, &terms);
    supervisor_free(supervisor);
    return relay_status(wait_status);
}

const Command guard_command = {
    .name = "guard",
    .summary = "Run one command under a memory limit or a policy",
    .usage = "[--memory SIZE] [--time TIME] [OPTION...] -- COMMAND...",
    .description =
        "Runs COMMAND, and kills it with all that it has started as soon as together they hold "
        "more than SIZE. What counts is the memory that they cannot give back: anonymous and "
        "shared pages, each once, and never file cache. It needs no pool, privilege or cgroup.\n\n"
        "With --time, COMMAND is sent SIGTERM when its time is up, and all is killed 5 s "
        "later.\n\n"
        "With --config, COMMAND is treated as a job in a slot of that size, under the file's "
        "startd and SYSTEM_PERIODIC rules. A config with an error in its policy is refused.\n\n"
        "Signals, the terminal and the standard streams pass through. When COMMAND ends, what it "
        "leaves behind has a moment to finish its work, and is then named and killed.\n\n"
        "The exit status is COMMAND's; or 137 if the limit or a rule stopped it, 124 if its time "
        "ran out, 126 if it cannot be run, 127 if it is not found, and 2 if the options or the "
        "config are refused.",
    .examples = "plimsoll guard --memory 4GB -- python3 train.py\n"
                "plimsoll guard --time 10m -- ./solver\n"
                "plimsoll guard -v -- make -j8\n"
                "plimsoll guard --memory 2GB --config site.conf -- ./analysis",
    .flags = {flags},
    .run = run,
};
