#include "pool/queue/intake.h"

#include "base/wire.h"
#include "classad/lines.h"
#include "job/memory.h"
#include "job/precedent.h"
#include "policy/admission.h"
#include "pool/queue/admission.h"
#include "pool/queue/answers.h"
#include "pool/queue/transforming.h"
#include "pool/runs/autosize.h"
#include "pool/runs/hints.h"
#include "sys/identity.h"

typedef struct {
    int32_t id;
    int32_t jobs;
} NewCluster;

struct Intake {
    int64_t token;
    bool is_repeat; /* an earlier service committed it */
    Arena arena;
    VEC(NewCluster) clusters;
    Ad *ad; /* of the last of them, until it goes to the store */
    Arena ad_arena;
    int64_t jobs;
    const char *refusal;
    bool may_try_later;     /* the refusal is for trouble in the pool, and no fault of the jobs */
    const char *unrunnable; /* why the first such job can never start */
    int64_t unrunnable_jobs;
    Buf warnings;
    Map warned; /* rules */
    bool has_hinted;
};

static void refuse_for_now(Intake *intake, const char *why)
{
    intake->refusal = why;
    intake->may_try_later = true;
}

static void release(Intake *intake)
{
    arena_free(&intake->arena);
    arena_free(&intake->ad_arena);
    VEC_FREE(&intake->clusters);
    buf_free(&intake->warnings);
    free(intake);
}

void intake_free(Pool *pool, Intake *intake)
{
    if (!intake)
        return;
    VEC_EACH(cluster, &intake->clusters)
        store_drop_unqueued(pool->store, cluster->id);
    pool->spool_sweep_due |= intake->clusters.count > 0;
    release(intake);
}

static Intake *begin(Pool *pool, int64_t token)
{
    Intake *intake = xcalloc(1, sizeof *intake);
    Str receipt;
    intake->token = token;
    intake->warned.arena = &intake->arena;
    intake->is_repeat = store_get_receipt(pool->store, token, &intake->arena, &receipt);
    return intake;
}

/* The room that is left on a full disk is for ending jobs, not for new ones. */
static bool check_room(Pool *pool, Intake *intake)
{
    Error err;
    if (!intake->refusal && !store_has_room(pool->store, &err))
        refuse_for_now(intake, arena_printf(&intake->arena, "%s; nothing was queued", err.message));
    return !intake->refusal;
}

static void hint_at_packing(Pool *pool, Intake *intake, const Site *site, Ad *cluster)
{
    int64_t count = intake->has_hinted ? 0 : VEC_LAST(&intake->clusters).jobs;
    double gain = hint_packing_gain(pool, site, &(Job){.ad = cluster}, count);
    if (gain <= 1)
        return;
    intake->has_hinted = true;
    buf_printf(&intake->warnings,
               "Earlier jobs of this program used far less than these request: with --pack, they "
               "would finish about %.1f times sooner.\n",
               gain);
}

static void store_last_cluster(Pool *pool, Intake *intake)
{
    Ad *ad = intake->ad;
    intake->ad = NULL;
    if (!ad || VEC_LAST(&intake->clusters).jobs == 0)
        return;
    Site site = pool_site(pool);
    AUTO_BUF Buf text = {0};
    autosize_cluster_ad(&site, ad);
    hint_at_packing(pool, intake, &site, ad);
    ad_set_int(ad, "TotalSubmitProcs", VEC_LAST(&intake->clusters).jobs);
    ad_store(&text, ad);
    store_put_cluster(pool->store, VEC_LAST(&intake->clusters).id, buf_str(&text));
}

/* A DAG's nodes are packed if its manager is, unless they say otherwise. */
static void inherit_packing(Pool *pool, Ad *ad)
{
    int64_t id = ad_has(ad, JOB_PACK) ? 0 : ad_get_int(ad, "DAGManJobId", 0);
    const Cluster *manager = id > 0 && id <= INT32_MAX ? cluster_find(pool, (int32_t)id) : NULL;
    if (manager && ad_has(manager->ad, JOB_PACK))
        ad_set_bool(ad, JOB_PACK, ad_get_bool(manager->ad, JOB_PACK, false));
}

static void add_cluster(Pool *pool, Intake *intake, int32_t id, Str text)
{
    bool is_next = intake->clusters.count == 0 || id > VEC_LAST(&intake->clusters).id;
    if (!is_next || !store_is_reserved(pool->store, id)) {
        refuse_for_now(intake, "the cluster's id is not one that was reserved for it");
        return;
    }
    store_last_cluster(pool, intake);
    Arena *arena = &intake->ad_arena;
    arena_reset(arena);
    Site site = pool_site(pool);
    Ad *ad = intake->ad = ad_load(arena, text, NULL);
    ad_set_int(ad, "ClusterId", id);
    ad_set_string(ad, "Owner", user_name());
    ad_set_string(ad, "User", arena_printf(arena, "%s@%s", user_name(), host_name()));
    ad_set_int(ad, "QDate", site_now(&site));
    ad_set_int(ad, "EnteredCurrentStatus", site_now(&site));
    ad_set_text(ad, "GlobalJobId", "strcat(User,\"#\",ClusterId,\".\",ProcId,\"#\",QDate)");
    if (!ad_has(ad, "JobStatus"))
        ad_set_int(ad, "JobStatus", JOB_IDLE);
    inherit_packing(pool, ad);
    VEC_PUSH(&intake->clusters, (NewCluster){.id = id});
}

/* Returns whether the job can ever start. */
static bool check_job(Intake *intake, const Site *site, const Ad *ad, JobId id)
{
    Arena *arena = &intake->arena;
    Subject subject = {.rules = site->rules, .job = ad, .now = site_now(site)};
    Verdict verdict = policy_submit(&subject, ad->arena);
    VEC_EACH(notice, &verdict.notices) {
        if (map_get(&intake->warned, str_from(notice->rule)))
            continue;
        map_put(&intake->warned, arena_str(arena, str_from(notice->rule)), intake);
        answer_add_warning(&intake->warnings, notice->text);
    }
    if (verdict.action == ACTION_REFUSE)
        intake->refusal = arena_cstr(arena, str_from(verdict.reason));

    AUTO_BUF Buf why = {0};
    if (job_can_ever_start(site, ad, &why))
        return true;
    if (!intake->unrunnable)
        intake->unrunnable =
            arena_printf(arena, UNRUNNABLE_FORMAT, job_id_text(id).text, buf_cstr(&why));
    return false;
}

static void add_jobs(Pool *pool, Intake *intake, Str deltas)
{
    if (intake->clusters.count == 0)
        return;
    NewCluster *cluster = &VEC_LAST(&intake->clusters);
    JobId first = {cluster->id, cluster->jobs};
    Site site = pool_site(pool);
    AUTO_BUF Buf transformed = {0};
    Arrivals arrivals = {intake->ad, first,        site_now(&site),
                         deltas,     &transformed, &intake->warnings};
    Error err;
    if (!arrivals_transform(&arrivals, pool->settings->config, &err))
        intake->refusal = arena_cstr(&intake->arena, str_from(err.message));
    deltas = arrivals.deltas;
    WireReader reader = {.rest = deltas};
    Precedent precedent = {0};
    bool runnable = true;
    while (reader.rest.len && !intake->refusal) {
        JobId id = {cluster->id, cluster->jobs++};
        arena_reset(&pool->scratch);
        Ad *ad = ad_new(&pool->scratch, intake->ad);
        ad_add_lines(ad, wire_get_str(&reader), SYNTAX_STORED);
        precedent_number_job(ad, id.proc);
        if (!precedent_covers(&precedent, ad)) {
            runnable = check_job(intake, &site, ad, id);
            precedent = precedent_of(ad);
        }
        intake->unrunnable_jobs += !runnable;
        intake->jobs++;
        if (reader.broken || intake->jobs == INT32_MAX)
            intake->refusal = "the jobs of the submission are malformed, or too many";
    }
    if (deltas.len && check_room(pool, intake))
        store_put_pending(pool->store, first, deltas);
}

/* Jobs that are let in a few at a time do not all count at once, so they are not refused. */
static void check_queue_length(Pool *pool, Intake *intake)
{
    int64_t most = pool->settings->max_jobs;
    if (most == INT64_MAX || intake->refusal || !intake->ad ||
        ad_has(intake->ad, "JobMaterializeMaxIdle") || ad_has(intake->ad, "JobMaterializeLimit"))
        return;
    Tally tally = store_sum_tallies(pool->store, 0, INT32_MAX);
    int64_t length = tally_in_queue(&tally) + intake->jobs;
    if (length > most)
        intake->refusal = arena_printf(
            &intake->arena, "the queue would have %lld jobs, and MAX_JOBS_PER_OWNER is %lld",
            (long long)length, (long long)most);
}

static const char *find_refusal(Intake *intake, const Request *request)
{
    if (!intake->refusal && intake->jobs != request->count)
        refuse_for_now(
            intake, "the pool's service was restarted during the submission; nothing was queued");
    if (intake->refusal)
        return intake->refusal;
    if (!intake->unrunnable)
        return NULL;

    const char *complaint = intake->unrunnable;
    if (intake->unrunnable_jobs > 1)
        complaint = arena_printf(&intake->arena, "%s (nor can %d more)", complaint,
                                 (int)intake->unrunnable_jobs - 1);
    if (request->flag)
        return complaint;
    answer_add_warning(&intake->warnings, complaint);
    return NULL;
}

static void commit(Pool *pool, CallerId caller, Intake *intake, const Request *request)
{
    if (answer_from_receipt(pool, caller, intake->token))
        return;
    check_queue_length(pool, intake);
    Str refusal = str_from(find_refusal(intake, request));
    Reply reply = {.error = refusal,
                   .text = buf_str(&intake->warnings),
                   .number = intake->may_try_later ? REPLY_TRY_LATER : 0};
    if (refusal.len || intake->jobs == 0) {
        answer_now(pool, caller, reply);
        return;
    }
    store_last_cluster(pool, intake);
    reply.text = buf_str(&intake->warnings);
    VEC_EACH(cluster, &intake->clusters) {
        if (cluster->jobs == 0)
            continue;
        store_put_tally(pool->store, cluster->id,
                        &(Tally){.submitted = cluster->jobs, .pending = cluster->jobs});
        admission_add(pool, cluster->id);
    }
    Answer *answer = answer_after_commit(pool, caller, intake->token, reply);
    answer->first_cluster = intake->clusters.items[0].id;
    answer->last_cluster = VEC_LAST(&intake->clusters).id;
    intake->clusters.count = 0;
}

void intake_take(Pool *pool, CallerId caller, const Request *request, Intake **intake)
{
    if (!*intake || (*intake)->token != request->token) {
        intake_free(pool, *intake);
        *intake = begin(pool, request->token);
    }
    Intake *current = *intake;
    if (request->kind == REQUEST_COMMIT) {
        commit(pool, caller, current, request);
        intake_free(pool, current);
        *intake = NULL;
    } else if (!current->is_repeat && !current->refusal) {
        if (request->kind == REQUEST_CLUSTER)
            add_cluster(pool, current, request->cluster, request->text);
        else
            add_jobs(pool, current, request->text);
    }
}
