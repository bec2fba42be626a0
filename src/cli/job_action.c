#include "cli/job_action.h"

#include "cli/output.h"
#include "cli/pool_client.h"
#include "cli/pool_flags.h"

#include <inttypes.h>

enum { FLAG_CONSTRAINT = 100, FLAG_ALL, FLAG_TOTALS };

const Flag job_action_flags[] = {
    {FLAG_CONSTRAINT, "-c|onstraint", "EXPR", "only the jobs for which EXPR is true"},
    {FLAG_ALL, "-a|ll", NULL, "all jobs"},
    {FLAG_TOTALS, "-t|otals", NULL, "also print how many jobs were changed"},
    {0},
};

typedef struct {
    int64_t changed;
    int64_t ineligible;
    int64_t not_found;
} Outcome;

/* Either may be NULL. */
static const char *both(Arena *arena, const char *first, const char *second)
{
    if (!first || !second)
        return first ? first : second;
    return arena_printf(arena, "(%s) && (%s)", first, second);
}

void job_action_take(JobAction *action, Args *args)
{
    Error err;
    action->who.arena = &action->arena;
    switch (args->id) {
    case ARG_OPERAND:
        selection_add_word(&action->who, args->value);
        break;
    case FLAG_CONSTRAINT:
        if (!selection_constrain(&action->who, str_from(args->value), &err))
            exit(complain_of(&err, 1));
        action->constraint = both(&action->arena, action->constraint, args->value);
        break;
    case FLAG_ALL:
        action->all = true;
        break;
    case FLAG_TOTALS:
        action->totals = true;
        break;
    default:
        pool_flags_take(args);
    }
}

/* HTCondor begins its complaints with a blank line. */
static void begin_complaint(const Outcome *outcome)
{
    if (!outcome->changed && !outcome->ineligible && !outcome->not_found)
        say_aside("%s", "");
}

static const Reply *ask(const JobAction *action, Client *client, const Selection *jobs, Error *err)
{
    Change change = action->change;
    change_select(&change, jobs);
    if (!client_change(client, &change, err))
        return NULL;
    pool_print_notes(client);
    return client_reply(client);
}

static void count(Outcome *outcome, int64_t matched, int64_t changed)
{
    outcome->changed += changed;
    outcome->ineligible += matched - changed;
    outcome->not_found += !matched;
}

static bool act_on_jobs(const JobAction *action, Client *client, const Selection *jobs,
                        Outcome *outcome, Error *err)
{
    const Reply *reply = ask(action, client, jobs, err);
    for (size_t i = 0; reply && i < jobs->ids.count; i++) {
        bool is_listed = i < reply->outcomes.len;
        bool matched = is_listed ? reply->outcomes.ptr[i] != OUTCOME_NOT_FOUND : reply->matched;
        bool changed = is_listed ? reply->outcomes.ptr[i] == OUTCOME_CHANGED : reply->changed;
        ShortText job = job_id_text(jobs->ids.items[i]);
        if (changed) {
            say("Job %s %s", job.text, action->words.done);
        } else {
            begin_complaint(outcome);
            say_aside("Job %s %s", job.text, matched ? action->words.ineligible : "not found");
        }
        count(outcome, matched, changed);
    }
    return reply;
}

/* The words after "All jobs". */
static const char *describe_group(Arena *arena, const JobAction *action, const Selection *group,
                                  const char *constraint)
{
    if (!constraint)
        return "";
    if (action->constraint || group->ids.count + group->owners.count > 1)
        return arena_printf(arena, " matching constraint (%s)", constraint);
    if (group->ids.count)
        return arena_printf(arena, " in cluster %d", group->ids.items[0].cluster);
    return arena_printf(arena, " of user \"" STR_FMT "\"", STR_ARG(group->owners.items[0]));
}

static bool act_on_group(const JobAction *action, Client *client, const Selection *group,
                         Outcome *outcome, Error *err)
{
    const char *constraint = both(group->arena, action->constraint, selection_names_text(group));
    const Reply *reply = ask(action, client, group, err);
    if (!reply)
        return false;
    const char *which = describe_group(group->arena, action, group, constraint);
    if (!reply->changed)
        begin_complaint(outcome);
    const ActionWords *words = &action->words;
    if (words->only && reply->changed)
        say("%" PRId64 " job(s)%s were %s and have been %s", reply->changed, which, words->only,
            words->done);
    else if (words->only)
        say_aside("No jobs%s are %s", which, words->only);
    else if (reply->changed)
        say("All jobs%s have been %s", which, words->done);
    else
        say_aside("Couldn't find/%s all jobs%s", words->verb, which);
    count(outcome, reply->matched, reply->changed);
    return true;
}

/* As in HTCondor, each job is answered for by itself, and all else together. */
static bool act(JobAction *action, Outcome *outcome, Error *err)
{
    AUTO_CLIENT Client *client = pool_connect(START_ALWAYS, err);
    if (!client)
        return false;
    Selection jobs = {.arena = &action->arena, .constraint = action->who.constraint};
    Selection group = jobs;
    group.owners = action->who.owners;
    VEC_EACH(id, &action->who.ids) {
        Selection *part = id->proc == ANY_PROC ? &group : &jobs;
        if (!map_get(&part->id_set, MAP_KEY(*id)))
            selection_add_id(part, *id);
    }
    if (jobs.ids.count && !act_on_jobs(action, client, &jobs, outcome, err))
        return false;
    bool only_jobs = jobs.ids.count && !group.ids.count && !group.owners.count;
    if (!only_jobs && !act_on_group(action, client, &group, outcome, err))
        return false;
    pool_compare_config(client);
    return true;
}

int job_action_run(JobAction *action, const Args *args)
{
    bool named = action->who.ids.count || action->who.owners.count || action->constraint;
    if (!named && !action->all)
        args_refuse(args, "You did not specify any jobs");
    if (named && action->all)
        args_refuse(args, "-all cannot be combined with jobs, users or constraints");

    Error err;
    Outcome outcome = {0};
    bool asked = act(action, &outcome, &err);
    arena_free(&action->arena);
    if (!asked)
        return complain_of(&err, 1);
    if (action->totals)
        say("%" PRId64 " Succeeded, 0 Failed, %" PRId64 " Not Found, %" PRId64
            " Bad Status, 0 Already Done, 0 Permission Denied",
            outcome.changed, outcome.not_found, outcome.ineligible);
    return outcome.changed ? 0 : 1;
}
