#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"
#include "client/job_source.h"

#include <inttypes.h>

enum { FLAG_SET = 1, FLAG_ALL };

static const Flag flags[] = {
    {FLAG_SET, "-p", "N", "set the priority to N"},
    {FLAG_ALL, "-a|ll", NULL, "all jobs"},
    {0},
};

typedef struct {
    Selection who;
    bool all;
    bool is_given, is_relative;
    int64_t amount;
} Options;

/* The jobs that are to have one priority. */
typedef struct {
    int64_t priority;
    Selection jobs;
} Rank;

static bool take_amount(Options *options, const char *word, bool is_relative)
{
    int64_t amount;
    if (!str_to_int(str_from(word), &amount) || amount != (int32_t)amount)
        return false;
    options->amount = amount;
    options->is_given = true;
    options->is_relative = is_relative;
    return true;
}

static void read_arguments(Options *options, Args *args)
{
    while (*args->rest) {
        const char *word = *args->rest;
        if ((*word == '+' || *word == '-') && take_amount(options, word, true))
            args->rest++;
        else if (!args_next(args))
            break;
        else if (args->id == ARG_OPERAND)
            selection_add_word(&options->who, args->value);
        else if (args->id == FLAG_ALL)
            options->all = true;
        else if (args->id != FLAG_SET)
            pool_flags_take(args);
        else if (!take_amount(options, args->value, false))
            args_refuse(args, "-p needs a whole number, not '%s'", args->value);
    }
    if (!options->is_given)
        args_refuse(args, "You must specify a new priority or priority adjustment.");
    if (options->all)
        options->who = (Selection){.arena = options->who.arena};
    else if (!options->who.ids.count && !options->who.owners.count)
        args_refuse(args, "You did not specify any jobs");
}

/* By the priority that they will have, since an edit gives one value to all of its jobs. */
static bool rank_jobs(const Options *options, Map *ranks, Error *err)
{
    Arena *arena = options->who.arena;
    AUTO_JOB_SOURCE JobSource *source = job_source_open(
        (JobQuery){.part = FROM_QUEUE_AND_PENDING, .only = selection_scope(&options->who)}, err);
    for (Ad *job; source && job_source_next(source, &job, err);) {
        if (!job)
            return true;
        if (!selection_matches(&options->who, job))
            continue;
        int64_t before = (int32_t)ad_get_int(job, "JobPrio", 0);
        int64_t priority = MAX(INT32_MIN, MIN(before + options->amount, INT32_MAX));
        Rank *rank = map_get(ranks, MAP_KEY(priority));
        if (!rank) {
            rank = arena_copy(arena, &(Rank){priority, {.arena = arena}}, sizeof *rank);
            map_put(ranks, MAP_KEY(rank->priority), rank);
        }
        selection_add_id(&rank->jobs, job_id_of(job));
    }
    return false;
}

static bool give_rank(Client *client, const Rank *rank, int64_t *changed, Error *err)
{
    Change change = {.kind = CHANGE_EDIT,
                     .edits = str_from(arena_printf(rank->jobs.arena, "JobPrio = %" PRId64 "\n",
                                                    rank->priority))};
    change_select(&change, &rank->jobs);
    if (!client_change(client, &change, err))
        return false;
    *changed += client_reply(client)->changed;
    return true;
}

static bool change_priorities(const Options *options, int64_t *changed, Error *err)
{
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, err);
    if (client && !options->is_relative)
        return give_rank(client, &(Rank){options->amount, options->who}, changed, err);
    Map ranks = {.arena = options->who.arena};
    if (!client || !rank_jobs(options, &ranks, err))
        return false;
    MAP_EACH(entry, &ranks) {
        if (!give_rank(client, entry->value, changed, err))
            return false;
    }
    return true;
}

static int run(Args *args)
{
    AUTO_ARENA Arena arena = {0};
    Options options = {.who.arena = &arena};
    read_arguments(&options, args);
    Error err;
    int64_t changed = 0;
    if (!change_priorities(&options, &changed, &err))
        return complain_of(&err, 1);
    if (!changed && options.who.ids.count)
        say_aside("Couldn't retrieve current priority for %s.",
                  job_id_text(options.who.ids.items[0]).text);
    else if (!changed)
        say_aside("There are no such jobs in the queue.");
    return 0;
}

const Command prio_command = {
    .name = "prio",
    .condor_name = "condor_prio",
    .summary = "Change the order in which jobs start",
    .usage = "-p N|+N|-N CLUSTER[.PROC]|USER...|-all",
    .description = "Sets the jobs' priority, or raises or lowers it by N. Idle jobs start in order "
                   "of priority, the highest first, and then of age. A job begins with 0. As "
                   "HTCondor's does, it exits with 0 even if it finds no job.",
    .examples = "plimsoll prio +10 12.3\nplimsoll prio -p -5 12",
    .flags = {flags, pool_flags},
    .run = run,
};
