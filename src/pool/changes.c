#include "pool/changes.h"

#include "classad/eval.h"
#include "job/edit.h"
#include "job/ladder.h"
#include "job/memory.h"
#include "pool/admission.h"
#include "pool/answers.h"
#include "pool/slots.h"
#include "sys/identity.h"

typedef struct {
    Task task;
    Arena arena;
    Change change; /* its texts are replaced by the three that follow */
    const Expr *constraint;
    const Ad *edits;
    Str reason;
    CallerId caller; /* 0 if nobody asked */
    int64_t token;
    QueueWalk walk;
    Reply reply;
} ChangeTask;

static bool is_selected(const ChangeTask *task, const Site *site, const Ad *ad, Arena *scratch)
{
    Eval eval = {.arena = scratch, .my = ad, .now = site_now(site)};
    return !task->constraint || value_is_true(expr_eval(&eval, task->constraint));
}

static void raise_request(const Change *change, const Site *site, Job *job)
{
    /* The slot may have been larger than the request, and it is the slot that was too small. */
    int64_t request_mib = job_request_mib(job->ad, site_now(site));
    int64_t had_mib = MAX(request_mib, ad_get_int(job->ad, "MemoryProvisioned", 0));
    int64_t largest_mib = site->machine->total.of[RESOURCE_MEMORY];
    int64_t raised_mib = change->amount;
    if (change->raise == RAISE_BY)
        raised_mib = (int64_t)MIN((double)had_mib * (double)change->amount / 100 + 0.999,
                                  (double)largest_mib);
    else if (change->raise == RAISE_AUTO)
        raised_mib = job_suggested_request_mib(site, job);
    ad_set_int(job->ad, "RequestMemory", MAX(raised_mib, request_mib));
}

static bool apply(Pool *pool, const ChangeTask *task, const Site *site, Job *job)
{
    const Change *change = &task->change;
    Slot *slot = slot_find(pool, job->id);
    if (slot && change->fast) {
        slot->stops_fast = true;
        slot_order_change(pool, job->id);
    }
    switch (change->kind) {
    case CHANGE_HOLD:
        return job_hold(site, job, REASON_USER_REQUEST, change->subcode, task->reason);
    case CHANGE_RELEASE:
        if (change->raise && !job_is_held_for_memory(job))
            return false;
        if (change->raise)
            raise_request(change, site, job);
        return job_release(site, job, task->reason);
    case CHANGE_REMOVE:
        if (change->fast)
            ad_set_bool(job->ad, "LeaveJobInQueue", false);
        return job_remove(site, job, task->reason) || change->fast;
    case CHANGE_VACATE:
        return job_vacate(job, REASON_VACATE_COMMAND, task->reason);
    case CHANGE_EDIT:
        job_edits_apply(job->ad, task->edits);
        if (slot)
            slot_follow_requests(slot, site, job);
        slot_order_change(pool, job->id);
        return true;
    }
    return false;
}

static void warn_if_unrunnable(ChangeTask *task, const Site *site, const Job *job)
{
    AUTO_BUF Buf why = {0};
    AUTO_BUF Buf text = {0};
    if (task->reply.text.len || job_can_ever_start(site, job->ad, &why))
        return;
    answer_add_warning(&text, arena_printf(&task->arena, UNRUNNABLE_FORMAT,
                                           job_id_text(job->id).text, buf_cstr(&why)));
    task->reply.text = arena_str(&task->arena, buf_str(&text));
}

static void visit(Pool *pool, const Site *site, Entry *entry, void *context)
{
    ChangeTask *task = context;
    if (!is_selected(task, site, entry->job.ad, &pool->scratch))
        return;
    task->reply.matched++;
    if (!apply(pool, task, site, &entry->job))
        return;
    task->reply.changed++;
    queue_save(pool, site, entry);

    /* Of the held jobs, which have not been matched, the first stands for all. */
    if (task->change.kind == CHANGE_EDIT && entry->job.stalled &&
        (entry->job.status == JOB_IDLE || task->reply.changed == 1))
        warn_if_unrunnable(task, site, &entry->job);
}

static bool step(Pool *pool, Task *base)
{
    ChangeTask *task = (ChangeTask *)base;
    if (queue_walk(pool, &task->walk, visit, task))
        return true;
    if (task->caller)
        answer_after_commit(pool, task->caller, task->token, task->reply);
    return false;
}

static void discard(Task *base)
{
    arena_free(&((ChangeTask *)base)->arena);
}

static bool note_job_attribute(const Expr *node, void *context)
{
    static const char *const of_one_job[] = {"ProcId", "JobStatus"};
    for (size_t i = 0; node->kind == EXPR_ATTR && i < COUNT_OF(of_one_job); i++)
        *(bool *)context |= str_is(node->name->text, of_one_job[i]);
    return true;
}

/* Removing or editing a whole cluster also reaches its jobs that are still pending. */
static void reach_pending_jobs(Pool *pool, ChangeTask *task)
{
    const Change *change = &task->change;
    bool picks_jobs = change->only.cluster && change->only.proc != ANY_PROC;
    if (task->constraint)
        expr_walk(task->constraint, note_job_attribute, &picks_jobs);
    if (picks_jobs || (change->kind != CHANGE_REMOVE && change->kind != CHANGE_EDIT))
        return;

    Site site = pool_site(pool);
    for (int32_t id = 0; (id = store_next_pending_cluster(pool->store, id));) {
        Cluster *cluster =
            !change->only.cluster || id == change->only.cluster ? cluster_find(pool, id) : NULL;
        if (!cluster || !is_selected(task, &site, cluster->ad, &task->arena))
            continue;
        if (change->kind == CHANGE_REMOVE) {
            int64_t count = admission_cancel(pool, cluster);
            task->reply.matched += count;
            task->reply.changed += count;
        } else {
            job_edits_apply(cluster->ad, task->edits);
            cluster_changed(pool, cluster, true);
            admission_consider(pool, cluster);
        }
    }
}

static ChangeTask *new_task(const Change *change)
{
    ChangeTask *task = xmalloc(sizeof *task);
    *task = (ChangeTask){.task = {step, discard}, .change = *change, .walk.only = change->only};
    return task;
}

static void launch(Pool *pool, ChangeTask *task)
{
    reach_pending_jobs(pool, task);
    pool_add_task(pool, &task->task);
}

static bool read_change(Pool *pool, ChangeTask *task, Error *err)
{
    static const char *const commands[] = {[CHANGE_HOLD] = "via condor_hold",
                                           [CHANGE_RELEASE] = "via condor_release",
                                           [CHANGE_REMOVE] = "via condor_rm",
                                           [CHANGE_VACATE] = "via condor_vacate_job",
                                           [CHANGE_EDIT] = "via condor_qedit"};
    const Change *change = &task->change;
    Str reason = change->reason.len ? change->reason : str_from(commands[change->kind]);
    task->reason =
        str_from(arena_printf(&task->arena, STR_FMT " (by user %s)", STR_ARG(reason), user_name()));

    int64_t largest_mib = pool->settings->machine.total.of[RESOURCE_MEMORY];
    if (change->raise == RAISE_TO && change->amount > largest_mib)
        return fail(err, "no job can have %s: the largest slot has %s",
                    size_text(change->amount * MIB).text, size_text(largest_mib * MIB).text);
    if (change->constraint.len &&
        !(task->constraint = expr_parse(&task->arena, change->constraint, err)))
        return fail_context(err, NO_ORIGIN, "the constraint is not an expression");
    task->edits = job_edits_read(&task->arena, change->edits, err);
    return task->edits;
}

void changes_begin(Pool *pool, CallerId caller, const Request *request)
{
    if (answer_from_receipt(pool, caller, request->token))
        return;
    Error err;
    ChangeTask *task = new_task(&request->change);
    task->caller = caller;
    task->token = request->token;
    if (read_change(pool, task, &err)) {
        launch(pool, task);
        return;
    }
    answer_now(pool, caller, (Reply){.error = str_from(err.message)});
    discard(&task->task);
    free(task);
}

void changes_remove_dependants(Pool *pool, const Job *removed)
{
    const Expr *requirements = ad_lookup(removed->ad, NAME("OtherJobRemoveRequirements"));
    if (!requirements)
        return;
    Error ignored;
    ChangeTask *task = new_task(&(Change){.kind = CHANGE_REMOVE});
    Arena *arena = &task->arena;
    bool is_text = requirements->kind == EXPR_LITERAL && requirements->value.type == VALUE_STRING;
    task->constraint = is_text ? expr_parse(arena, requirements->value.string, &ignored)
                               : expr_copy(arena, requirements);
    if (!task->constraint)
        task->constraint = expr_from_value(arena, value_bool(false));
    task->reason = str_from(
        arena_printf(arena, "removed because job %s was removed", job_id_text(removed->id).text));
    launch(pool, task);
}
