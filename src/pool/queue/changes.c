#include "pool/queue/changes.h"

#include "classad/eval.h"
#include "classad/ownership.h"
#include "classad/print.h"
#include "job/edit.h"
#include "job/memory.h"
#include "pool/queue/admission.h"
#include "pool/queue/answers.h"
#include "pool/queue/pending.h"
#include "pool/queue/scope.h"
#include "pool/runs/runs.h"
#include "sys/identity.h"

typedef struct {
    Task task;
    Arena arena;
    Change change; /* its texts are replaced by the four that follow */
    ChangeScope scope;
    const Expr *constraint;
    const Ad *edits;
    Str reason;
    CallerId caller; /* 0 if nobody asked */
    int64_t token;
    int64_t owed_removal; /* the number of the one that it carries out, or 0 */
    size_t ranges_done;   /* of the scope; the next is cut short as its jobs are visited */
    int32_t last_edited_cluster;
    Reply reply;
} ChangeTask;

static bool is_selected(const ChangeTask *task, const Site *site, const Ad *ad, Arena *scratch)
{
    Eval eval = {.arena = scratch, .my = ad, .now = site_now(site)};
    return !task->constraint || value_is_true(expr_eval(&eval, task->constraint));
}

static void raise_request(const Change *change, const Site *site, Job *job)
{
    if (change->raise == RAISE_BY)
        job_raise_request_by(site, job, change->amount);
    else if (change->raise == RAISE_AUTO)
        job_raise_request_to(site, job, job_suggested_request_mib(site, job));
    else
        job_raise_request_to(site, job, change->amount);
}

static bool apply(Pool *pool, const ChangeTask *task, const Site *site, Job *job)
{
    const Change *change = &task->change;
    ActiveRun *run = run_find(pool, job->id);
    if (run && change->fast) {
        run->slot.stops_fast = true;
        run_order_change(pool, job->id);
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
        return job_vacate(site, job, REASON_VACATE_COMMAND, task->reason);
    case CHANGE_SUSPEND:
    case CHANGE_CONTINUE:
        if (!job_take_event(site, job,
                            &(JobEvent){change->kind == CHANGE_SUSPEND ? ON_SUSPEND : ON_CONTINUE}))
            return false;
        run_order_change(pool, job->id);
        return true;
    case CHANGE_EDIT:
        job_edit(site, job, task->edits);
        if (run)
            run_follow_requests(run, site, job);
        run_order_change(pool, job->id);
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

static void edit_cluster(Pool *pool, ChangeTask *task, Cluster *cluster)
{
    if (task->last_edited_cluster == cluster->id)
        return;
    task->last_edited_cluster = cluster->id;
    if (cluster_edit(cluster->ad, task->edits)) {
        cluster_changed(pool, cluster, true);
        admission_consider(pool, cluster);
    }
}

static bool change_job(Pool *pool, const Site *site, Entry *entry, void *context)
{
    ChangeTask *task = context;
    Job *job = &entry->job;
    if (!is_selected(task, site, job->ad, &pool->scratch))
        return false;
    bool is_pending = !entry->row.state.status;
    if (is_pending && task->change.kind == CHANGE_REMOVE)
        job_admit(site, job);

    bool is_changed = apply(pool, task, site, job);
    task->reply.matched++;
    task->reply.changed += is_changed;
    scope_note(&task->scope, job->id, is_changed ? OUTCOME_CHANGED : OUTCOME_UNCHANGED);
    if (task->change.kind != CHANGE_EDIT)
        return is_changed;

    /* Of the jobs that are held or pending, which have not been matched, the first stands for all.
     */
    edit_cluster(pool, task, entry->cluster);
    if (task->reply.changed == 1 && (is_pending || job->state.status == JOB_HELD))
        warn_if_unrunnable(task, site, job);
    return true;
}

static void visit(Pool *pool, const Site *site, Entry *entry, void *context)
{
    ChangeTask *task = context;
    if (!change_job(pool, site, entry, task))
        return;
    queue_save(pool, site, entry);
    if (task->change.kind == CHANGE_EDIT && entry->job.state.stalled &&
        entry->job.state.status == JOB_IDLE)
        warn_if_unrunnable(task, site, &entry->job);
}

/* Removing a whole cluster drops its pending jobs at once, however many they are. */
static void cancel_clusters(Pool *pool, ChangeTask *task, KeyRange keys)
{
    AUTO_ARENA Arena arena = {0};
    Site site = pool_site(pool);
    for (PendingBatch batch; store_next_pending(pool->store, keys, &arena, &batch);) {
        JobId whole = {batch.first.cluster, ANY_PROC};
        KeyRange its = key_range(whole);
        clusters_trim(pool);
        Cluster *cluster = cluster_find(pool, whole.cluster);
        if (cluster && keys.first <= its.first && its.last <= keys.last &&
            is_selected(task, &site, cluster->ad, &arena)) {
            int64_t count = pending_cancel(pool, cluster);
            admission_consider(pool, cluster);
            task->reply.matched += count;
            task->reply.changed += count;
            scope_note(&task->scope, whole, OUTCOME_CHANGED);
        }
        if (its.last >= keys.last)
            break;
        keys.first = its.last + 1;
        arena_reset(&arena);
    }
}

/*
 * Changes a slice of the jobs within `keys`, and takes them off it. Returns whether any are left.
 * Queued and pending jobs are taken together in order of id, so each is met once, even if it is let
 * in between two slices.
 */
static bool change_slice(Pool *pool, ChangeTask *task, KeyRange *keys)
{
    AUTO_ARENA Arena arena = {0};
    PendingBatch batch;
    QueueWalk walk = {.first_key = keys->first, .last_key = keys->last};
    const Cluster *cluster = store_next_pending(pool->store, *keys, &arena, &batch)
                                 ? cluster_find(pool, batch.first.cluster)
                                 : NULL;
    if (cluster) {
        JobId first = {cluster->id, MAX(batch.first.proc, tally_next_proc(&cluster->tally))};
        walk.last_key = MIN(job_key(first) - 1, keys->last);
    }
    bool has_batch = cluster != NULL;
    if (queue_walk(pool, &walk, visit, task)) {
        keys->first = walk.first_key;
        return true;
    }
    if (!has_batch)
        return false;
    pending_change(pool, &batch, *keys, change_job, task);
    keys->first = job_key(batch.first) + (int64_t)batch.deltas.count;
    return keys->first <= keys->last;
}

static bool step(Pool *pool, Task *base)
{
    ChangeTask *task = (ChangeTask *)base;
    ChangeScope *scope = &task->scope;
    if (task->ranges_done < scope->ranges.count)
        task->ranges_done += !change_slice(pool, task, &scope->ranges.items[task->ranges_done]);
    if (task->ranges_done < scope->ranges.count) {
        /* On a full disk, a transaction must fit in what the store's log has in reserve. */
        pool->commit_due |= store_is_short_of_room(pool->store);
        return true;
    }
    task->reply.outcomes = scope_outcomes(scope, &task->arena);
    if (task->owed_removal)
        store_drop_owed_removal(pool->store, task->owed_removal);
    if (task->caller)
        answer_after_commit(pool, task->caller, task->token, task->reply);
    return false;
}

static void discard(Task *base)
{
    arena_free(&((ChangeTask *)base)->arena);
}

/* A call may read any attribute, as eval does, or differ each time, as random does. */
static bool note_what_tells_jobs_apart(const Expr *node, void *tells_apart)
{
    if (node->kind == EXPR_ATTR)
        *(bool *)tells_apart |= attr_setter(node->name->text) != SET_AT_INTAKE ||
                                str_is(node->name->text, "ProcId") ||
                                str_is(node->name->text, "GlobalJobId");
    *(bool *)tells_apart |= node->kind == EXPR_CALL;
    return true;
}

static ChangeTask *new_task(const Change *change)
{
    ChangeTask *task = xmalloc(sizeof *task);
    *task = (ChangeTask){.task = {step, discard}, .change = *change};
    return task;
}

static void cancel_whole_clusters(Pool *pool, ChangeTask *task)
{
    bool tells_jobs_apart = false;
    if (task->constraint)
        expr_walk(task->constraint, note_what_tells_jobs_apart, &tells_jobs_apart);
    if (tells_jobs_apart)
        return;
    VEC_EACH(keys, &task->scope.ranges) {
        if (keys->last - keys->first >= UINT32_MAX)
            cancel_clusters(pool, task, *keys);
    }
}

static bool read_change(Pool *pool, ChangeTask *task, Error *err)
{
    static const char *const commands[] = {
        [CHANGE_HOLD] = "via condor_hold",        [CHANGE_RELEASE] = "via condor_release",
        [CHANGE_REMOVE] = "via condor_rm",        [CHANGE_VACATE] = "via condor_vacate_job",
        [CHANGE_EDIT] = "via condor_qedit",       [CHANGE_SUSPEND] = "via condor_suspend",
        [CHANGE_CONTINUE] = "via condor_continue"};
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
    return task->edits && scope_read(&task->scope, &task->arena, change, err);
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
        store_look_at_disk(pool->store);
        if (task->change.kind == CHANGE_REMOVE)
            cancel_whole_clusters(pool, task);
        pool_add_task(pool, &task->task);
        return;
    }
    answer_now(pool, caller, (Reply){.error = str_from(err.message)});
    discard(&task->task);
    free(task);
}

static void begin_owed_removal(Pool *pool, const OwedRemoval *removal)
{
    Error ignored;
    ChangeTask *task = new_task(&(Change){.kind = CHANGE_REMOVE});
    Arena *arena = &task->arena;
    task->owed_removal = removal->number;
    task->reason = str_from(arena_printf(arena, "removed because job %s was removed",
                                         job_id_text(removal->cause).text));

    /* They may be given as an expression, or as its text. One that does not parse takes no job. */
    const Expr *expr = expr_parse_as(arena, removal->requirements, SYNTAX_STORED, &ignored);
    bool is_text = expr && expr->kind == EXPR_LITERAL && expr->value.type == VALUE_STRING;
    task->constraint = is_text ? expr_parse(arena, expr->value.string, &ignored) : expr;
    if (task->constraint)
        VEC_PUSH_IN(arena, &task->scope.ranges, key_range((JobId){0}));
    pool_add_task(pool, &task->task);
}

void changes_remove_dependants(Pool *pool, const Job *removed)
{
    const Expr *requirements = ad_lookup(removed->ad, NAME("OtherJobRemoveRequirements"));
    if (!requirements)
        return;
    AUTO_BUF Buf text = {0};
    expr_print(&text, requirements, SYNTAX_STORED);
    OwedRemoval removal = {.cause = removed->id, .requirements = buf_str(&text)};
    removal.number = store_put_owed_removal(pool->store, &removal);
    begin_owed_removal(pool, &removal);
}

void changes_remove_cluster(Pool *pool, int32_t cluster, Str reason)
{
    ChangeTask *task = new_task(&(Change){.kind = CHANGE_REMOVE});
    task->reason = arena_str(&task->arena, reason);
    VEC_PUSH_IN(&task->arena, &task->scope.ranges, key_range((JobId){cluster, ANY_PROC}));
    pool_add_task(pool, &task->task);
}

void changes_resume(Pool *pool)
{
    AUTO_ARENA Arena arena = {0};
    OwedRemoval removal = {0};
    while (store_next_owed_removal(pool->store, removal.number, &arena, &removal))
        begin_owed_removal(pool, &removal);
}
