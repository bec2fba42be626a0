#include "explain/preview.h"

#include "classad/print.h"
#include "policy/usage.h"

const Action previewed_actions[] = {ACTION_HOLD,  ACTION_REMOVE,  ACTION_RELEASE,
                                    ACTION_EVICT, ACTION_SUSPEND, ACTION_NONE};

static bool rules_mention(const Rules *rules, const char *attribute)
{
    VEC_EACH(knob, &rules->knobs)
        if (strcasestr(knob->text.ptr, attribute))
            return true;
    return false;
}

Preview preview_new(Arena *arena, const SitePolicy *policy, const SitePolicy *old)
{
    Preview preview = {.arena = arena,
                       .policy = site_policy_as_written(arena, *policy),
                       .old = old ? site_policy_as_written(arena, *old) : (SitePolicy){0},
                       .failures_by_text.arena = arena,
                       .texts.arena = arena};
    static const char *const readings[] = {"CpusUsage", "DiskUsage", "GPUsUsage",
                                           "GPUsMemoryUsage"};
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        if (rules_mention(policy->rules, readings[i]))
            VEC_PUSH_IN(arena, &preview.readings, readings[i]);
    return preview;
}

/* Owners and clauses repeat, so each is kept once. */
static const char *shared_text(Preview *preview, const char *text)
{
    char *kept = map_get(&preview->texts, str_from(text));
    if (!kept) {
        kept = arena_cstr(preview->arena, str_from(text));
        map_put(&preview->texts, str_from(kept), kept);
    }
    return kept;
}

typedef struct {
    Scene scene;
    Verdict verdict;
    bool retires;
    const Ad *changes; /* that transforms make; or NULL */
} Ruling;

/* A rule that a transform writes into the job is the site's. The job's others are hidden. */
static void hide_own_rules(Ad *scene_job, const Ad *changes)
{
    static const char *const own[] = {
        "PeriodicHold",       "PeriodicRelease",        "PeriodicRemove", "PeriodicVacate",
        "AllowedJobDuration", "AllowedExecuteDuration", "TimerRemove"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        const Name *name = name_intern(str_from(own[i]));
        if (ad_lookup(scene_job, name) && !ad_find_own(changes, name))
            ad_put(scene_job, name,
                   str_starts_with(name->text, STR("Periodic")) ? value_bool(false)
                                                                : UNDEFINED_VALUE);
    }
}

/* The job as it would be had it been submitted under the policy; or NULL, with a refusal. */
static const Ad *transform(const SitePolicy *policy, const Ad *job, Ruling *ruling)
{
    Transformed result;
    Error err;
    if (policy->transforms.list.count == 0)
        return job;
    if (transforms_apply(&policy->transforms, job_untransformed(job, job->arena),
                         ad_get_int(job, "QDate", 0), job->arena, &result, &err))
        return ruling->changes = result.job;
    const char *cause = arena_cstr(job->arena, str_from(err.message));
    VEC_PUSH_IN(job->arena, &ruling->verdict.notices,
                (Notice){.kind = NOTICE_UNEVALUABLE,
                         .rule = "JOB_TRANSFORM_NAMES",
                         .text = cause,
                         .cause = cause});
    return NULL;
}

static Ruling rule_on(const SitePolicy *policy, const Ad *job, JobStatus status, int64_t now)
{
    Ruling ruling = {0};
    bool finished = status == JOB_COMPLETED || status == JOB_REMOVED;
    if (!(job = transform(policy, job, &ruling)))
        return ruling;
    ruling.scene = finished && job_has_run(job)
                       ? scene_last_run(policy, job, job->arena)
                       : scene_now(policy, job, job_moment(job, now), job->arena);
    ruling.scene.subject.site_rules_only = !ruling.changes;
    if (ruling.changes)
        hide_own_rules(ruling.scene.job, ruling.changes);
    ruling.verdict = scene_judge(&ruling.scene, job->arena, &ruling.retires);
    return ruling;
}

static Hit hit_of_verdict(const Ruling *ruling, Arena *scratch)
{
    const Verdict *verdict = &ruling->verdict;
    Hit hit = {.action = verdict->action,
               .rule = verdict->rule,
               .origin = verdict->origin,
               .clause = verdict->clause,
               .values = verdict->values,
               .reason = verdict->reason_was_written ? verdict->reason : NULL,
               .code = verdict->code,
               .subcode = verdict->subcode,
               .retires = ruling->retires};
    const RuleList *system = ruling->scene.subject.rules->system;
    if (hit.action == ACTION_HOLD &&
        system[PERIODIC_RELEASE].count + system[PERIODIC_REMOVE].count) {
        Scene held = scene_after_hold(&ruling->scene, verdict, scratch);
        Verdict next = scene_judge(&held, scratch, &(bool){0});
        hit.then = next.action;
        hit.then_rule = next.rule;
    }
    return hit;
}

static Hit hit_of_warning(const Notice *notice)
{
    return (Hit){.action = notice->action,
                 .rule = notice->rule,
                 .origin = notice->origin,
                 .clause = notice->cause,
                 .values = notice->values,
                 .warns_only = true};
}

static void keep_hit(Preview *preview, Hits *hits, Hit hit, JobId id, const Ad *job)
{
    hit.job = id;
    hit.owner = shared_text(preview, ad_get_string(job, "Owner", "?"));
    hit.clause = shared_text(preview, hit.clause);
    hit.values = arena_cstr(preview->arena, str_from(hit.values));
    hit.reason = hit.reason ? shared_text(preview, hit.reason) : NULL;
    VEC_PUSH_IN(preview->arena, hits, hit);
}

static void keep_failure(Preview *preview, const Notice *notice, JobId id)
{
    Failure *failure = map_get(&preview->failures_by_text, str_from(notice->text));
    if (!failure) {
        failure = ARENA_NEW(preview->arena, Failure);
        failure->notice = *notice;
        failure->notice.text = shared_text(preview, notice->text);
        failure->notice.cause = shared_text(preview, notice->cause);
        map_put(&preview->failures_by_text, str_from(failure->notice.text), failure);
        VEC_PUSH_IN(preview->arena, &preview->failures, failure);
    }
    if (failure->count < FAILURE_EXAMPLES)
        failure->examples[failure->count] = id;
    failure->count++;
}

static bool has_notice_like(const Verdict *verdict, const Notice *notice)
{
    VEC_EACH(other, &verdict->notices)
        if (notice->kind == NOTICE_WARN_ONLY
                ? other->kind == NOTICE_WARN_ONLY && other->action == notice->action
                : strcmp(other->text, notice->text) == 0)
            return true;
    return false;
}

static void keep_changes(Preview *preview, const Ad *changes, JobId id)
{
    VEC_EACH(attr, &changes->attrs) {
        Change *change = NULL;
        VEC_EACH(each, &preview->changes)
            change = name_equal(each->attribute, attr->name) ? each : change;
        const Expr *before = ad_lookup(changes->parent, attr->name);
        if (change)
            change->count++;
        else
            VEC_PUSH_IN(preview->arena, &preview->changes,
                        (Change){attr->name, 1, id,
                                 before ? expr_text(preview->arena, before) : "undefined",
                                 expr_text(preview->arena, attr_expr(changes, attr))});
    }
}

static bool lacks_reading(const Preview *preview, const Scene *scene)
{
    bool lacks = scene->status == JOB_RUNNING && !usage_resident_kib(scene->job);
    VEC_EACH(reading, &preview->readings)
        lacks |= scene->status == JOB_RUNNING && !ad_has(scene->job, *reading);
    return lacks;
}

void preview_add(Preview *preview, JobId id, const Ad *job, int64_t now)
{
    JobStatus status = job_status_of(job);
    Ruling ruling = rule_on(&preview->policy, job, status, now);
    Ruling old = preview->old.rules ? rule_on(&preview->old, job, status, now) : (Ruling){0};
    size_t hits_before = preview->hits.count;
    bool unevaluable = false;

    VEC_EACH(notice, &ruling.verdict.notices) {
        if (has_notice_like(&old.verdict, notice) || notice->action == ACTION_KILL)
            continue;
        unevaluable |= notice->kind == NOTICE_UNEVALUABLE;
        if (notice->kind == NOTICE_UNEVALUABLE)
            keep_failure(preview, notice, id);
        else
            keep_hit(preview, &preview->hits, hit_of_warning(notice), id, job);
    }
    if (ruling.verdict.action && ruling.verdict.action != old.verdict.action) {
        Hit hit = hit_of_verdict(&ruling, job->arena);
        hit.was = old.verdict.action;
        keep_hit(preview, &preview->hits, hit, id, job);
    } else if (!ruling.verdict.action && old.verdict.action) {
        keep_hit(preview, &preview->spared, hit_of_verdict(&old, job->arena), id, job);
    }

    if (ruling.changes)
        keep_changes(preview, ruling.changes, id);
    preview->unmeasured += lacks_reading(preview, &ruling.scene);
    preview->jobs++;
    preview->by_status[status]++;
    preview->caught += preview->hits.count > hits_before;
    preview->unevaluable += unevaluable;
}

HitCounts hits_count(const Hit *hits, size_t count)
{
    AUTO_MAP Map owners = {0};
    HitCounts counts = {0};
    for (size_t i = 0; i < count; i++) {
        counts.by_action[hits[i].action]++;
        map_put(&owners, str_from(hits[i].owner), &counts);
    }
    counts.owners = owners.count;
    return counts;
}
