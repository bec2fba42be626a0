#include "cli/job_action.h"
#include "cli/pool_flags.h"

#include <math.h>

enum { FLAG_MEMORY = 1, FLAG_REASON };

static const Flag flags[] = {
    {FLAG_MEMORY, "--m|emory", "SIZE", "raise the request: to 4GB, by 2x, or auto"},
    {FLAG_REASON, "-r|eason", "TEXT", "the ReleaseReason"},
    {0},
};

static void read_raise(Change *change, const Args *args)
{
    enum { PERCENT = 100, LARGEST_FACTOR = 1000 };
    Str size = str_from(args->value);
    if (str_is(size, "auto")) {
        change->raise = RAISE_AUTO;
    } else if (str_ends_with_nocase(size, STR("x"))) {
        double factor;
        if (!str_to_double(str_slice(size, 0, size.len - 1), &factor) || !(factor > 1) ||
            factor > LARGEST_FACTOR)
            args_refuse(args, "%s needs a factor above 1 and up to %d, such as 2x, not '%s'",
                        args->word, LARGEST_FACTOR, args->value);
        change->raise = RAISE_BY;
        change->amount = MAX(llround(factor * PERCENT), PERCENT + 1);
    } else {
        change->raise = RAISE_TO;
        change->amount = args_size_mib(args);
    }
}

static int run(Args *args)
{
    JobAction action = {.change.kind = CHANGE_RELEASE,
                        .words = {"release", "released", "not held to be released"}};
    while (args_next(args)) {
        if (args->id == FLAG_MEMORY)
            read_raise(&action.change, args);
        else if (args->id == FLAG_REASON)
            action.change.reason = str_from(args->value);
        else
            job_action_take(&action, args);
    }
    if (action.change.raise != RAISE_NONE) {
        action.words.ineligible = "not held for memory";
        action.words.only = "held for memory";
    }
    return job_action_run(&action, args);
}

const Command release_command = {
    .name = "release",
    .condor_name = "condor_release",
    .summary = "Let held jobs run again, with more memory if need be",
    .usage = "[OPTION...] CLUSTER[.PROC]|USER...\n[OPTION...] -constraint EXPR|-all",
    .description =
        "A released job is judged by its new run alone. Exits with 1 if no job was released.\n\n"
        "With --memory, only the jobs that are held for using too much memory are released, and "
        "each first has its RequestMemory raised: to a size such as 4GB, by a factor such as 2x, "
        "or with 'auto' to what its own runs and its siblings suggest. No request is lowered.",
    .examples = "plimsoll release 12.3\n"
                "plimsoll release 12 --memory 4GB\n"
                "plimsoll release -all --memory 2x",
    .flags = {flags, job_action_flags, pool_flags},
    .run = run,
};
