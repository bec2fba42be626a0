#include "wrapper/site.h"

#include "adio/reader.h"
#include "base/suggest.h"
#include "classad/print.h"
#include "policy/claim.h"
#include "sys/clock.h"
#include "sys/path.h"
#include "wrapper/attributes.h"
#include "wrapper/chirp.h"

#include <unistd.h>

#define JOB_AD_VARIABLE "_CONDOR_JOB_AD"
#define SLOT_AD_VARIABLE "_CONDOR_MACHINE_AD"

/* In a container, the variable may still have the path that is right outside it. */
static const char *find_ad(Arena *arena, const char *variable, const char *name)
{
    const char *path = getenv(variable), *in_scratch = path_join(arena, scratch_folder(), name);
    return path && (access(path, F_OK) == 0 || access(in_scratch, F_OK) != 0) ? path : in_scratch;
}

/* A job whose ad cannot be read is still held to its slot. */
static Ad *read_job(Arena *arena)
{
    Error ignored;
    Ad *job = ad_read_file(arena, find_ad(arena, JOB_AD_VARIABLE, ".job.ad"), &ignored);
    return job ? job : ad_new(arena, NULL);
}

/* No command has a slash, and the starter gives a full path unless the job asks it not to. */
bool site_runs_as_wrapper(const char *first_argument)
{
    if (!getenv(SLOT_AD_VARIABLE) && !getenv("_CONDOR_WRAPPER_ERROR_FILE"))
        return false;
    if (strchr(first_argument, '/'))
        return true;
    AUTO_ARENA Arena arena = {0};
    const Ad *job = read_job(&arena);
    return ad_get_bool(job, "PreserveRelativeExecutable", false) &&
           strcmp(ad_get_string(job, "Cmd", ""), first_argument) == 0;
}

/* As it was written, even if it does not parse. */
static const char *attribute_text(Arena *arena, const Ad *slot, const Name *name)
{
    AUTO_BUF Buf text = {0};
    const Attr *attr = ad_find_own(slot, name);
    if (attr)
        attr_print(&text, slot, attr, SYNTAX_STORED);
    return arena_cstr(arena, buf_str(&text));
}

static bool is_custom(const Ad *slot)
{
    return str_is(str_from(ad_get_string(slot, ATTR_LIMIT_POLICY, "")), "custom");
}

/*
 * The names in PLIMSOLL_WARN_ONLY that bear on the wrapper, as its own rules have them. The others
 * are those of rules that it does not apply; but one that is nearly right is kept, to be refused.
 */
static const char *warn_only_text(Arena *arena, const Ad *slot)
{
    const char *limit =
        is_custom(slot) ? "CGROUP_HARD_MEMORY_LIMIT_EXPR" : "CGROUP_MEMORY_LIMIT_POLICY";
    const char *const meanings[][2] = {{"CGROUP_MEMORY_LIMIT_POLICY", limit},
                                       {"CGROUP_HARD_MEMORY_LIMIT_EXPR", limit},
                                       {"PREEMPT", "PREEMPT"},
                                       {"PREEMPT_VANILLA", "PREEMPT"},
                                       {"WANT_HOLD", "PREEMPT"}};
    AUTO_BUF Buf names = {0};
    Str rest = str_from(ad_get_string(slot, ATTR_WARN_ONLY, "")), word;
    while (str_next_token(&rest, ", \t", &word)) {
        Suggestion nearest = {.typed = word};
        const char *meaning = NULL;
        for (size_t i = 0; i < COUNT_OF(meanings); i++) {
            suggestion_offer(&nearest, meanings[i][0]);
            meaning = str_is(word, meanings[i][0]) ? meanings[i][1] : meaning;
        }
        if (meaning || nearest.best)
            buf_printf(&names, "%s ", meaning ? meaning : arena_cstr(arena, word));
    }
    return arena_cstr(arena, buf_str(&names));
}

static const char *knob_text(Arena *arena, const Ad *slot, Str knob)
{
    if (str_is(knob, "PLIMSOLL_WARN_ONLY"))
        return warn_only_text(arena, slot);
    if (str_is(knob, "PREEMPT"))
        return attribute_text(arena, slot, NAME("PREEMPT"));
    if (str_is(knob, "PREEMPT_VANILLA"))
        return attribute_text(arena, slot, NAME("PREEMPT_VANILLA"));
    if (str_is(knob, "CGROUP_HARD_MEMORY_LIMIT_EXPR"))
        return attribute_text(arena, slot, NAME(ATTR_CUSTOM_LIMIT));
    if (!str_is(knob, "CGROUP_MEMORY_LIMIT_POLICY"))
        return "";

    /* This is HTCondor's default, so it does not show that the site puts it before its own rule. */
    const char *policy = ad_get_string(slot, ATTR_LIMIT_POLICY, "");
    return str_is(str_from(policy), "hard") ? "" : policy;
}

static bool look_up(const void *slot, const char *name, Arena *arena, Str *text, Origin *origin,
                    Error *err)
{
    (void)origin, (void)err;
    *text = str_from(knob_text(arena, slot, str_from(name)));
    return true;
}

static bool is_about_memory(const Rules *rules, const char *name)
{
    if (strcmp(name, rules->limit.name) == 0)
        return true;
    VEC_EACH(knob, &rules->knobs) {
        if (strcmp(knob->name, name) == 0)
            return strcasestr(knob->text.ptr, "memory") || strcasestr(knob->text.ptr, "resident");
    }
    return false;
}

static Verdict judge_at(Arena *arena, const GuardTerms *terms, Usage usage)
{
    Ad *job = ad_new(arena, terms->job), *slot = ad_new(arena, terms->slot);
    usage_write(job, slot, &usage);
    Subject subject = {.rules = terms->rules, .job = job, .slot = slot, .now = clock_epoch_s()};
    Claim claim = claim_begin(subject.now);
    return claim_step(&claim, &subject, arena);
}

const Notice *site_warning_at(Arena *arena, const Site *site, Usage usage)
{
    Verdict verdict = judge_at(arena, &site->terms, usage);
    VEC_EACH(notice, &verdict.notices) {
        if (notice->kind == NOTICE_WARN_ONLY)
            return notice;
    }
    return NULL;
}

/*
 * Many a sound PREEMPT is UNDEFINED for a job that behaves, and what is said here goes into the
 * job's own error file. So a rule is called broken only if it is still so for a huge job.
 */
static bool can_be_evaluated(const GuardTerms *terms, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Verdict verdict =
        judge_at(&arena, terms, (Usage){.memory_bytes = 1024 * TIB, .wall_seconds = 1});
    VEC_EACH(notice, &verdict.notices) {
        if (notice->kind == NOTICE_UNEVALUABLE && is_about_memory(terms->rules, notice->rule))
            return fail(err, "%s cannot be evaluated: %s", notice->rule, notice->cause);
    }
    return true;
}

/* The ads are as at the job's start, so all policy but that on memory is left to HTCondor. */
static Rules *for_memory_only(Arena *arena, const Rules *rules)
{
    Rules *copy = arena_copy(arena, rules, sizeof *rules);
    copy->memory_only = true;
    return copy;
}

static bool read_rules(Arena *arena, GuardTerms *terms, Error *err)
{
    const Rules *rules = rules_load(arena, look_up, terms->slot, err);
    if (rules) {
        terms->rules = for_memory_only(arena, rules);
        if (can_be_evaluated(terms, err))
            return true;
    }

    /* A site that is still trying the wrapper out is not to have jobs stopped by a slip. */
    Rules *built_in = for_memory_only(arena, rules_default(arena));
    built_in->limit.warn_only = *warn_only_text(arena, terms->slot);
    terms->rules = built_in;
    return false;
}

/* Where the site has no wrapper of its own, the config names this program. */
static const char *site_wrapper(Arena *arena, const Ad *slot)
{
    Error ignored;
    const char *named = ad_get_string(slot, ATTR_SITE_WRAPPER, "");
    const char *self = path_of_self(arena, &ignored);
    AUTO_FREE char *resolved = realpath(named, NULL);
    return !*named || (self && resolved && strcmp(resolved, self) == 0) ? NULL : named;
}

bool site_read(Arena *arena, Site *site, Error *err)
{
    *site = (Site){.submitted = read_job(arena)};
    const char *path = getenv(SLOT_AD_VARIABLE), *slot_name = getenv("_CONDOR_SLOT");
    if (!path || (slot_name && !*slot_name))
        return true;
    Ad *slot = ad_read_file(arena, find_ad(arena, SLOT_AD_VARIABLE, ".machine.ad"), err);
    if (!slot)
        return fail_context(err, NO_ORIGIN, "this job runs with no memory limit");

    /* These are for the startd, and say nothing of this run. */
    ad_remove(slot, ATTR_STOPPED);
    ad_remove(slot, ATTR_STOPPED_SLOTS);
    ad_remove(slot, ATTR_STALE_USAGE);
    *site = (Site){
        .terms = {.job = ad_new(arena, site->submitted), .slot = slot},
        .submitted = site->submitted,
        .watcher = ad_get_string(slot, ATTR_WATCHER, NULL),
        .wrapper = site_wrapper(arena, slot),
        .can_hold = strstr(attribute_text(arena, slot, NAME("PREEMPT")), ATTR_STOPPED) != NULL,
    };
    return read_rules(arena, &site->terms, err) ||
           fail_context(err, NO_ORIGIN,
                        "this machine's memory policy is broken, so the built-in limit applies");
}
