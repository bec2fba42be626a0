#include "explain/scene.h"

#include "classad/eval.h"
#include "job/job.h"
#include "job/ladder.h"
#include "policy/periodic.h"
#include "policy/slot_ad.h"
#include "policy/usage.h"
#include "sys/clock.h"

enum { SLOT_ATTRIBUTES = 12 }; /* about so many come from the job */

/* Bounded, so that sums of an ad's dates and sizes cannot overflow. */
static int64_t whole_number(const Ad *ad, const char *name)
{
    int64_t number = ad_get_int(ad, name, 0);
    return MAX(0, MIN(number, (int64_t)1 << 42));
}

JobStatus job_status_of(const Ad *job)
{
    int64_t status = whole_number(job, "JobStatus");
    if (status == JOB_TRANSFERRING_OUTPUT)
        return JOB_RUNNING;
    return status >= JOB_IDLE && status <= JOB_SUSPENDED ? (JobStatus)status : JOB_IDLE;
}

const char *job_status_word(JobStatus status)
{
    static const char *const words[JOB_STATUS_COUNT] = {
        [JOB_IDLE] = "idle",           [JOB_RUNNING] = "running", [JOB_REMOVED] = "removed",
        [JOB_COMPLETED] = "completed", [JOB_HELD] = "held",       [JOB_SUSPENDED] = "suspended"};
    return words[status];
}

bool job_has_run(const Ad *job)
{
    return job_status_of(job) == JOB_COMPLETED || whole_number(job, "NumJobStarts") ||
           whole_number(job, "JobCurrentStartDate") || usage_resident_kib(job);
}

int64_t job_moment(const Ad *job, int64_t now)
{
    now = now ? now : whole_number(job, "ServerTime");
    return now ? now : clock_epoch_s();
}

/* Before a job was held, it had nothing of that hold. */
static Scene scene_new(const SitePolicy *policy, const Ad *job, JobStatus status, int64_t now,
                       Arena *arena)
{
    Ad *overlay = ad_new(arena, job);
    if (status != JOB_HELD && job_status_of(job) == JOB_HELD) {
        ad_put(overlay, NAME("NumHolds"), value_int(MAX(0, whole_number(job, "NumHolds") - 1)));
        ad_put(overlay, NAME("HoldReason"), UNDEFINED_VALUE);
        ad_put(overlay, NAME("HoldReasonCode"), UNDEFINED_VALUE);
        ad_put(overlay, NAME("HoldReasonSubCode"), UNDEFINED_VALUE);
    }
    return (Scene){.subject = {.rules = policy->rules, .job = overlay, .now = now},
                   .job = overlay,
                   .status = status};
}

/* Copies the first of two attributes that the job has. */
static void copy_as(Ad *to, const Name *name, const Ad *job, const Name *first, const Name *second)
{
    Eval eval = {.arena = to->arena, .my = job};
    Value value = eval_attr(&eval, first);
    if (value.type == VALUE_UNDEFINED && second)
        value = eval_attr(&eval, second);
    if (value.type != VALUE_UNDEFINED)
        ad_put(to, name, value);
}

static void unround(Ad *job)
{
    copy_as(job, NAME("ImageSize"), job, NAME("ImageSize_RAW"), NULL);
    copy_as(job, NAME("DiskUsage"), job, NAME("DiskUsage_RAW"), NULL);
    copy_as(job, NAME("ProportionalSetSizeKb"), job, NAME("ProportionalSetSizeKb_RAW"), NULL);
    int64_t resident_kib = whole_number(job, "ResidentSetSize_RAW");
    if (resident_kib) {
        ad_put(job, NAME("ResidentSetSize"), value_int(resident_kib));
        ad_put(job, NAME("MemoryUsage"), value_int(divide_up(resident_kib, KIB)));
    }
}

static Ad *slot_of(const SitePolicy *policy, const Ad *job, int64_t now, Arena *arena)
{
    Ad *slot = ad_new(arena, policy->machine);
    int64_t mib = whole_number(job, "MemoryProvisioned");
    if (!mib)
        mib = divide_up(job_request_mib(job, now), USUAL_QUANTUM_MIB) * USUAL_QUANTUM_MIB;
    if (mib) {
        ad_put(slot, NAME("Memory"), value_int(mib));
        ad_put(slot, NAME("TotalSlotMemory"), value_int(mib));
    }
    copy_as(slot, NAME("Name"), job, NAME("RemoteHost"), NULL);
    if (policy->rules->startd_is_constant && policy->rules->limit_policy != LIMIT_CUSTOM)
        return slot;

    /* What every dynamic slot says of itself costs time, so only rules that may read it get it. */
    ad_reserve(slot, SLOT_ATTRIBUTES);
    if (mib)
        slot->parent =
            slot_ad_new(arena, policy->machine, MAX(1, whole_number(job, "RequestCpus")), mib);
    copy_as(slot, NAME("Cpus"), job, NAME("CpusProvisioned"), NAME("RequestCpus"));
    copy_as(slot, NAME("Disk"), job, NAME("DiskProvisioned"), NAME("RequestDisk"));
    copy_as(slot, NAME("GPUs"), job, NAME("GPUsProvisioned"), NAME("RequestGPUs"));
    slot_ad_show_job(slot, job);
    return slot;
}

static bool has_rules_on_slots(const Rules *rules)
{
    return rules->limit_policy != LIMIT_NONE || !rules->startd_is_constant ||
           rules->startd[STARTD_PREEMPT].when || rules->startd[STARTD_SUSPEND].when ||
           rules->startd[STARTD_WANT_HOLD].when;
}

static void put_on_slot(Scene *scene, const SitePolicy *policy, int64_t started, Arena *arena)
{
    int64_t now = scene->subject.now;
    unround(scene->job);
    scene->claim = claim_begin(started ? started : now);
    if (has_rules_on_slots(policy->rules) && !job_is_unslotted(scene->job))
        scene->subject.slot = slot_of(policy, scene->job, now, arena);
}

Scene scene_now(const SitePolicy *policy, const Ad *job, int64_t now, Arena *arena)
{
    JobStatus status = job_status_of(job);
    Scene scene =
        scene_new(policy, job, status == JOB_SUSPENDED ? JOB_RUNNING : status, now, arena);
    if (scene.status == JOB_RUNNING)
        put_on_slot(&scene, policy, whole_number(job, "JobCurrentStartDate"), arena);
    return scene;
}

static int64_t end_of_last_run(const Ad *job, int64_t started)
{
    int64_t changed = whole_number(job, "EnteredCurrentStatus");
    int64_t completed = whole_number(job, "CompletionDate");
    int64_t vacated = whole_number(job, "LastVacateTime");
    int64_t lasted = whole_number(job, "LastRemoteWallClockTime");
    if (completed)
        return completed;
    if (changed && whole_number(job, "LastJobStatus") == JOB_RUNNING)
        return changed;
    if (started && lasted)
        return started + lasted;
    if (vacated && vacated >= started)
        return vacated;
    return changed ? changed : started + whole_number(job, "RemoteWallClockTime");
}

Scene scene_last_run(const SitePolicy *policy, const Ad *job, Arena *arena)
{
    int64_t started = whole_number(job, "JobCurrentStartDate");
    started = started ? started : whole_number(job, "JobStartDate");
    int64_t ended = end_of_last_run(job, started);
    Scene scene = scene_new(policy, job, JOB_RUNNING, ended ? ended : clock_epoch_s(), arena);
    scene.is_past = true;

    ad_put(scene.job, NAME("JobStatus"), value_int(JOB_RUNNING));
    copy_as(scene.job, NAME("RemoteHost"), job, NAME("LastRemoteHost"), NULL);
    if (started) {
        double all_runs = ad_get_real(job, "RemoteWallClockTime", 0);
        ad_put(scene.job, NAME("EnteredCurrentStatus"), value_int(started));
        ad_put(scene.job, NAME("ShadowBday"), value_int(started));
        ad_put(scene.job, NAME("RemoteWallClockTime"),
               value_real(MAX(0, all_runs - (double)(ended - started))));
    }
    put_on_slot(&scene, policy, started, arena);
    return scene;
}

Scene scene_before_change(const SitePolicy *policy, const Ad *job, Arena *arena)
{
    int64_t before = whole_number(job, "LastJobStatus");
    bool was_waiting = before == JOB_IDLE || (before == JOB_HELD && job_status_of(job) != JOB_HELD);
    if (job_status_of(job) == JOB_COMPLETED || (!was_waiting && job_has_run(job)))
        return scene_last_run(policy, job, arena);

    int64_t changed = job_moment(job, whole_number(job, "EnteredCurrentStatus"));
    Scene scene =
        scene_new(policy, job, was_waiting ? (JobStatus)before : JOB_IDLE, changed, arena);
    scene.is_past = true;
    ad_put(scene.job, NAME("JobStatus"), value_int(scene.status));

    /* The ad does not say when that state began, but it was after the job was last on a slot. */
    int64_t began = job_has_run(job) ? whole_number(job, "LastVacateTime") : 0;
    ad_put(scene.job, NAME("EnteredCurrentStatus"),
           value_int(MAX(began, whole_number(job, "QDate"))));
    if (scene.status == JOB_HELD) {
        copy_as(scene.job, NAME("HoldReason"), job, NAME("LastHoldReason"), NULL);
        copy_as(scene.job, NAME("HoldReasonCode"), job, NAME("LastHoldReasonCode"), NULL);
        copy_as(scene.job, NAME("HoldReasonSubCode"), job, NAME("LastHoldReasonSubCode"), NULL);
    }
    return scene;
}

Scene scene_after_hold(const Scene *scene, const Verdict *hold, Arena *arena)
{
    Scene held = {.subject = scene->subject, .job = ad_new(arena, scene->job), .status = JOB_HELD};
    held.subject.job = held.job;
    held.subject.slot = NULL;
    ad_put(held.job, NAME("JobStatus"), value_int(JOB_HELD));
    ad_put(held.job, NAME("EnteredCurrentStatus"), value_int(scene->subject.now));
    ad_put(held.job, NAME("HoldReason"), value_string(str_from(hold->reason)));
    ad_put(held.job, NAME("HoldReasonCode"), value_int(hold->code));
    ad_put(held.job, NAME("HoldReasonSubCode"), value_int(hold->subcode));
    ad_put(held.job, NAME("NumHolds"), value_int(whole_number(scene->job, "NumHolds") + 1));
    return held;
}

Verdict scene_judge(const Scene *scene, Arena *arena, bool *retires)
{
    *retires = false;
    if (scene->status != JOB_RUNNING)
        return policy_periodic(&scene->subject, arena);

    Claim claim = scene->claim;
    Verdict verdict = claim_step(&claim, &scene->subject, arena);
    if (verdict.action || !claim.preempted || scene->is_past)
        return verdict;

    Subject retired = scene->subject;
    Ad *job = ad_new(arena, scene->job);
    ad_put(job, NAME("MaxJobRetirementTime"), value_int(0));
    retired.job = job;
    claim = scene->claim;
    *retires = true;
    return claim_step(&claim, &retired, arena);
}
