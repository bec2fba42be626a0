#include "explain/answer.h"
#include "explain/tree.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "policy/admission.h"
#include "policy/calendar.h"
#include "policy/concurrency.h"

#include <math.h>
#include <time.h>

#define STANDARD_RESOURCES "Cpus Memory Disk GPUs"

typedef struct {
    const char *name, *unit;
    double wanted, free, total;
} Demand;

typedef VEC(Demand) Demands;

static Demands demands_of(const Answer *answer)
{
    const Ad *vacant = answer->question->vacant;
    Arena *arena = answer->arena;
    Demands demands = {0};
    Str rest = str_from(ad_get_string(vacant, "MachineResources", STANDARD_RESOURCES)), word;
    while (str_next_token(&rest, " ,", &word)) {
        Demand demand = {.name = arena_cstr(arena, word)};
        Eval eval = {.arena = arena,
                     .my = answer->question->job,
                     .target = vacant,
                     .now = answer->question->now};
        const Name *request = name_intern(str_from(arena_printf(arena, "Request%s", demand.name)));
        if (!value_to_real(resource_request(&eval, word, request), &demand.wanted) ||
            demand.wanted <= 0)
            continue;
        demand.unit = str_is(word, "Memory") ? " MB" : str_is(word, "Disk") ? " KB" : "";
        demand.free = ad_get_real(vacant, demand.name, 0);
        demand.total =
            ad_get_real(vacant, arena_printf(arena, "Total%s", demand.name), demand.free);
        VEC_PUSH_IN(arena, &demands, demand);
    }
    return demands;
}

/* Each of these says so, and returns true, if it has found the cause. */

static bool request_is_no_size(Answer *answer, const Scene *scene)
{
    const Expr *request = ad_get_expr(scene->job, "RequestMemory");
    if (!request || job_request_mib(scene->job, scene->subject.now))
        return false;
    page_line(answer->page, TONE_ALERT, "  Its RequestMemory is not a size, so no slot can match.");
    tree_print(answer->page, &answer->question->policy, &scene->subject, VIEW_JOB, request);
    answer_suggest(answer, "Give it a size, in MB",
                   answer_command(answer, "qedit", "RequestMemory 1024"));
    return true;
}

static bool exceeds_machine(Answer *answer, const Demands *demands)
{
    bool found = false;
    VEC_EACH(demand, demands) {
        if (demand->wanted <= demand->total)
            continue;
        found = true;
        page_line(answer->page, TONE_ALERT,
                  "  Request%s is %.0f%s, and the largest slot has %.0f%s: it can never start.",
                  demand->name, ceil(demand->wanted), demand->unit, demand->total, demand->unit);
        if (demand->total > 0)
            answer_suggest(answer, "If it can do with less, lower its request",
                           answer_command(answer, "qedit",
                                          arena_printf(answer->arena, "Request%s %.0f",
                                                       demand->name, demand->total)));
    }
    if (found)
        answer_suggest(answer, "Otherwise remove it", answer_command(answer, "rm", ""));
    return found;
}

/* Judged on the empty machine, so that a lack of room is not taken for a refusal. */
static bool is_refused(Answer *answer, const Scene *scene, const Demands *demands)
{
    const Question *question = answer->question;
    Subject subject = scene->subject;
    Ad *empty = ad_new(answer->arena, question->policy.machine);
    VEC_EACH(demand, demands)
        ad_set_int(empty, demand->name, (int64_t)demand->total);
    subject.slot = empty;

    Verdict verdict = policy_match(&subject, answer->arena);
    if (!verdict.action)
        return false;
    Rule rule = subject.rules->startd[STARTD_START];
    View view = verdict.rule == rule.name ? VIEW_SLOT : VIEW_JOB_ON_SLOT;
    if (view == VIEW_JOB_ON_SLOT)
        rule = (Rule){.name = "Requirements", .when = ad_get_expr(scene->job, "Requirements")};

    /* With no machine at hand, only what is false on every machine is known. */
    Pass trial = {.subject = subject, .arena = answer->arena, .is_trial = true};
    if (!question->vacant && pass_test(&trial, view, &rule) != OUTCOME_FALSE)
        return false;

    page_line(answer->page, TONE_ALERT, "  %s",
              view == VIEW_SLOT ? "The machine's START does not accept it."
                                : "The machine does not meet its Requirements.");
    answer_show_rule(answer, &subject, view, &rule, NULL);
    answer->broken.count = 0; /* asking for what the machine lacks is no slip */
    if (view == VIEW_SLOT)
        answer_suggest(answer, "Change the job or START, so that the clauses above are true", NULL);
    else
        answer_suggest(answer, "Leave out, or change, the clauses above that are not true",
                       answer_command(answer, "qedit", "Requirements 'EXPRESSION'"));
    return true;
}

static bool waits_elsewhere(Answer *answer)
{
    const char *reason = ad_get_string(answer->question->job, "PlimsollWaitReason", NULL);
    const char *task = ad_get_string(answer->question->job, "SlurmJobId", NULL);
    const char *engine = ad_get_string(answer->question->job, "PlimsollEngine", "");
    if (reason && !task && strcmp(engine, "slurm") != 0)
        page_line(answer->page, TONE_WARNING, "  It has a slot, and is still %s.", reason);
    else if (reason && task)
        page_line(answer->page, TONE_PLAIN, "  It waits in Slurm's queue as %s: %s", task, reason);
    else if (reason)
        page_line(answer->page, TONE_WARNING, "  Slurm has not taken it yet: %s", reason);
    return reason;
}

static bool waits_for_its_time(Answer *answer)
{
    const Question *question = answer->question;
    int64_t time;
    Error ignored; /* such a job is held */
    struct tm local;
    char text[64];
    if (calendar_timing(question->job, question->now, &time, &ignored) != START_LATER ||
        !localtime_r(&(time_t){time}, &local) || !strftime(text, sizeof text, "%F %T %Z", &local))
        return false;
    page_line(answer->page, TONE_PLAIN, "  It is not to start until %s.", text);
    return true;
}

static void suggest_packing(Answer *answer)
{
    const Question *question = answer->question;
    double gain = ad_get_real(question->vacant, "PlimsollPackingGain", 0);
    JobId next;
    if (gain > 1 &&
        job_id_parse(str_from(ad_get_string(question->vacant, "PlimsollNextJob", "")), &next) &&
        next.cluster == question->id.cluster)
        answer_suggest(
            answer,
            arena_printf(answer->arena,
                         "Its siblings use far less than they request. Packed, they would "
                         "finish about %.1f times sooner",
                         gain),
            arena_printf(answer->arena, "plimsoll qedit %d " JOB_PACK " true", next.cluster));
}

/* A job that will have a lease needs no room for its whole request. */
static bool lacks_room(Answer *answer, const Demands *demands)
{
    const Question *question = answer->question;
    bool found = false;
    VEC_EACH(demand, demands) {
        if (demand->wanted <= demand->free ||
            (strcmp(demand->name, "Memory") == 0 &&
             job_has_lease(question->job, ad_get_bool(question->vacant, JOB_PACK, false))))
            continue;
        found = true;
        page_line(answer->page, TONE_PLAIN,
                  "  No room yet: Request%s is %.0f%s, and %.0f of %.0f%s are free.", demand->name,
                  ceil(demand->wanted), demand->unit, demand->free, demand->total, demand->unit);
    }
    if (found)
        answer_suggest(answer, "It starts when running jobs have made room. To see them",
                       "plimsoll q -run");
    if (found)
        suggest_packing(answer);
    return found;
}

static bool waits_in_line(Answer *answer)
{
    const Ad *vacant = answer->question->vacant;
    const char *obstacle = vacant ? ad_get_string(vacant, "PlimsollNextJobWaits", NULL) : NULL;
    if (!obstacle)
        return false;
    const char *next = ad_get_string(vacant, "PlimsollNextJob", "");
    if (strcmp(next, answer->id) == 0)
        page_line(answer->page, TONE_PLAIN, "  It is next to start, and waits: %s.", obstacle);
    else
        page_line(answer->page, TONE_PLAIN,
                  "  It waits its turn behind other jobs. The next, %s, waits too: %s.", next,
                  obstacle);
    answer_suggest(answer, "It starts when running jobs have made room. To see them",
                   "plimsoll q -memory");
    return true;
}

static void tell_what_the_ad_knows(Answer *answer)
{
    const char *rejection = ad_get_string(answer->question->job, "LastRejMatchReason", NULL);
    if (rejection)
        page_line(answer->page, TONE_PLAIN, "  The negotiator last said: " STR_FMT,
                  STR_ARG(str_trim(str_from(rejection))));
    page_line(answer->page, TONE_PLAIN,
              "  Nothing in its own ad bars it; the rest depends on the pool's machines.");
    answer_suggest(answer, "Ask its pool which machines it matches",
                   arena_printf(answer->arena, "condor_q -better-analyze %s", answer->id));
}

void answer_waiting(Answer *answer, const Scene *scene)
{
    Demands demands = answer->question->vacant ? demands_of(answer) : (Demands){0};
    answer_title(answer, "Why it has not started");
    page_end_line(answer->page);
    if (waits_elsewhere(answer) || request_is_no_size(answer, scene) ||
        exceeds_machine(answer, &demands) || is_refused(answer, scene, &demands) ||
        waits_for_its_time(answer) || lacks_room(answer, &demands) || waits_in_line(answer))
        return;
    if (answer->question->is_ours && job_is_unslotted(answer->question->job))
        page_line(answer->page, TONE_PLAIN,
                  "  It takes no slot, and starts when START_LOCAL_UNIVERSE or "
                  "START_SCHEDULER_UNIVERSE allows.");
    else if (answer->question->is_ours)
        page_line(answer->page, TONE_PLAIN,
                  "  Nothing bars it: it waits its turn behind other jobs.");
    else
        tell_what_the_ad_knows(answer);
}
