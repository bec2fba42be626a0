#include "listing/batches.h"

#include "listing/job_totals.h"
#include "listing/selection.h"

/* The first few of some names, without repeats. */
enum { SAMPLE_SIZE = 2 };
typedef struct {
    Str names[SAMPLE_SIZE];
    bool has_more;
} Sample;

struct BatchRow {
    Str owner;
    Str name;
    JobId leader; /* the manager of a DAG, or the first job; it places the row */
    Value submitted;
    JobId first, last; /* but for a manager */
    int64_t count;
    int64_t by_state[JOB_STATUS_COUNT];
    int64_t total;    /* of its clusters, or the nodes of a DAG */
    int64_t admitted; /* of those, the jobs that have entered the queue */
    bool is_dag;
    int64_t nodes_done;
    int64_t parent; /* the manager of a sub-DAG's manager, or 0 */
    bool is_folded; /* into the row of the DAG that it is part of */
    Sample slurm_ids, slurm_nodes;
    int64_t slurm_memory_mib; /* the most that one of its jobs in Slurm holds now */
};

static void sample_add(Sample *sample, Arena *arena, Str name)
{
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        if (!sample->names[i].len)
            sample->names[i] = arena_str(arena, name);
        if (str_equal(sample->names[i], name))
            return;
    }
    sample->has_more = true;
}

/* "big,small,..." */
static Value sample_text(const Sample *sample, Arena *arena)
{
    AUTO_BUF Buf text = {0};
    for (size_t i = 0; i < SAMPLE_SIZE && sample->names[i].len; i++)
        buf_printf(&text, "%s%s", i ? "," : "", sample->names[i].ptr);
    buf_add_cstr(&text, sample->has_more ? ",..." : "");
    return text.len ? value_string(arena_str(arena, buf_str(&text))) : UNDEFINED_VALUE;
}

/* The key is a letter for the kind of batch, then its number, or its owner, a NUL and its name. */
static void make_key(Buf *key, const Ad *job, int64_t dag, int64_t cluster)
{
    Str name = dag ? STR("") : text_of(job, NAME("JobBatchName"));
    int64_t number = dag ? dag : cluster;
    buf_clear(key);
    buf_add_cstr(key, dag ? "d" : name.len ? "n" : "c");
    if (name.len) {
        buf_add(key, text_of(job, NAME("Owner")));
        buf_add_char(key, '\0');
    }
    buf_add(key, name.len ? name : MAP_KEY(number));
}

static BatchRow *find_batch(Batches *batches, const Ad *job, int64_t dag, JobId id)
{
    BatchRow *batch = dag ? NULL : map_get(&batches->clusters, MAP_KEY(id.cluster));
    if (batch)
        return batch;
    make_key(&batches->key, job, dag, id.cluster);
    batch = map_get(&batches->by_key, buf_str(&batches->key));
    if (batch)
        return batch;
    batch = ARENA_NEW(batches->arena, BatchRow);
    batch->is_dag = dag != 0;
    batch->leader = (JobId){INT32_MAX, INT32_MAX};
    map_put(&batches->by_key, arena_str(batches->arena, buf_str(&batches->key)), batch);
    VEC_PUSH_IN(batches->arena, &batches->all, batch);
    return batch;
}

static void lead(BatchRow *batch, Arena *arena, const Ad *job, JobId id)
{
    Str name = text_of(job, NAME("JobBatchName"));
    if (name.len)
        batch->name = arena_str(arena, name);
    else if (batch->is_dag && !job_is_manager(job))
        batch->name = str_from(
            arena_printf(arena, "NODE: " STR_FMT, STR_ARG(text_of(job, NAME("DAGNodeName")))));
    else
        batch->name =
            str_from(arena_printf(arena, "%s: %d", batch->is_dag ? "DAG" : "ID", id.cluster));
    int64_t date = int_of(job, NAME("QDate"), -1);
    batch->submitted = date < 0 ? UNDEFINED_VALUE : value_int(date);
    batch->owner = arena_str(arena, text_of(job, NAME("Owner")));
    batch->leader = id;
}

static void count_cluster(Batches *batches, BatchRow *batch, const Ad *job, int32_t cluster)
{
    if (cluster == batches->last_cluster || map_get(&batches->clusters, MAP_KEY(cluster)))
        return;
    batches->last_cluster = cluster;
    map_put(&batches->clusters, arena_str(batches->arena, MAP_KEY(cluster)), batch);
    int32_t total = (int32_t)int_of(job, NAME("TotalSubmitProcs"), 0);
    batch->total += total;
    batch->admitted += (int32_t)int_of(job, NAME("JobMaterializeNextProcId"), total);
}

static void note_slurm_task(BatchRow *batch, Arena *arena, const Ad *job)
{
    Str task = text_of(job, NAME("SlurmJobId")), slot, node;
    if (!task.len)
        return;
    sample_add(&batch->slurm_ids, arena, task);
    if (str_cut(text_of(job, NAME("RemoteHost")), '@', &slot, &node))
        sample_add(&batch->slurm_nodes, arena, node);
    batch->slurm_memory_mib = MAX(batch->slurm_memory_mib, int_of(job, NAME("MemoryInUse"), 0));
}

static void take_in_jobs(BatchRow *batch, JobId first, JobId last, int64_t count)
{
    if (!batch->count || job_id_precedes(first, batch->first))
        batch->first = first;
    if (!batch->count || job_id_precedes(batch->last, last))
        batch->last = last;
    batch->count += count;
}

void batches_add(Batches *batches, const Ad *job)
{
    JobId id = job_id_of(job);
    int64_t dag = int_of(job, NAME("DAGManJobId"), 0);
    bool manages = job_is_manager(job) && (!dag || ad_lookup(job, NAME("DAG_NodesTotal")));
    BatchRow *batch = find_batch(batches, job, manages ? id.cluster : dag, id);
    if (job_id_precedes(id, batch->leader))
        lead(batch, batches->arena, job, id);
    if (manages) {
        batch->parent = dag;
        batch->total = int_of(job, NAME("DAG_NodesTotal"), 0);
        batch->nodes_done = int_of(job, NAME("DAG_NodesDone"), 0);
        return;
    }
    if (!batch->is_dag)
        count_cluster(batches, batch, job, id.cluster);
    take_in_jobs(batch, id, id, 1);
    batch->by_state[job_state_of(job)]++;
    note_slurm_task(batch, batches->arena, job);
}

static const char *describe_ids(Arena *arena, const BatchRow *batch)
{
    ShortText first = job_id_text(batch->first);
    if (job_id_equal(batch->first, batch->last))
        return arena_printf(arena, "%s", first.text);
    if (batch->first.cluster == batch->last.cluster)
        return arena_printf(arena, "%s-%d", first.text, batch->last.proc);
    return arena_printf(arena, "%s ... %s", first.text, job_id_text(batch->last).text);
}

static Ad *describe_batch(Arena *arena, const BatchRow *batch, bool complete)
{
    Ad *ad = ad_new(arena, NULL);
    if (batch->owner.len)
        ad_put(ad, NAME("Owner"), value_string(batch->owner));
    ad_put(ad, NAME("Name"), value_string(batch->name));
    ad_put(ad, NAME("ClusterId"), value_int(batch->leader.cluster));
    ad_put(ad, NAME("QDate"), batch->submitted);
    int64_t done = complete ? batch->admitted - batch->count : 0;
    ad_put(ad, NAME("Done"), value_int(batch->is_dag ? batch->nodes_done : done));
    ad_put(ad, NAME("Running"), value_int(batch->by_state[JOB_RUNNING]));
    ad_put(ad, NAME("Idle"), value_int(batch->by_state[JOB_IDLE] + batch->by_state[JOB_SUSPENDED]));
    ad_put(ad, NAME("Held"), value_int(batch->by_state[JOB_HELD]));
    ad_put(ad, NAME("Total"), value_int(batch->total));
    ad_put(ad, NAME("Ids"), value_string(str_from(describe_ids(arena, batch))));
    ad_put(ad, NAME("SlurmIds"), sample_text(&batch->slurm_ids, arena));
    ad_put(ad, NAME("Nodes"), sample_text(&batch->slurm_nodes, arena));
    if (batch->slurm_memory_mib)
        ad_put(ad, NAME("Memory"), value_int(batch->slurm_memory_mib));
    return ad;
}

static void choose_columns(Layout *layout, const Batches *batches)
{
    static const ColumnSpec first[] = {
        {"OWNER", "Owner", -5, FIT_GROW, render_string, .missing = '?'},
        {"BATCH_NAME", "Name", -13, FIT_GROW, .format = "%s "},
        {"  SUBMITTED", "QDate", 11, .render = render_date},
        {"  DONE", "Done", 6, FIT_GROW, render_count},
        {"  RUN", "Running", 6, FIT_GROW, render_count},
        {"  IDLE", "Idle", 6, FIT_GROW, render_count},
        {0},
    };
    static const ColumnSpec held[] = {{"  HOLD", "Held", 6, FIT_GROW, render_count}, {0}};
    static const ColumnSpec last[] = {
        {" TOTAL", "Total", 6, FIT_GROW, render_count},
        {"JOB_IDS", "Ids", -1, FIT_GROW},
        OPTIONAL_TEXT("SLURM_IDS", "SlurmIds"),
        OPTIONAL_TEXT("NODES", "Nodes"),
        OPTIONAL_TEXT("MEM_NOW", "strcat(Memory, \" MB\")"),
        {0},
    };
    bool any_held = false;
    VEC_EACH(batch, &batches->all)
        any_held |= (*batch)->by_state[JOB_HELD] > 0;
    layout_add_table(layout, first);
    if (any_held || !batches->all.count)
        layout_add_table(layout, held);
    layout_add_table(layout, last);
}

/* The outermost DAG in the listing that this one is part of. */
static BatchRow *outermost(Batches *batches, BatchRow *batch)
{
    for (size_t steps = 0; batch->parent && steps < batches->all.count; steps++) {
        make_key(&batches->key, NULL, batch->parent, 0);
        BatchRow *outer = map_get(&batches->by_key, buf_str(&batches->key));
        if (!outer)
            break;
        batch = outer;
    }
    return batch;
}

static void fold_sub_dag(Batches *batches, BatchRow *inner)
{
    BatchRow *outer = outermost(batches, inner);
    if (outer == inner || outer->is_folded)
        return;
    inner->is_folded = true;
    if (inner->count)
        take_in_jobs(outer, inner->first, inner->last, inner->count);
    for (size_t state = 0; state < JOB_STATUS_COUNT; state++)
        outer->by_state[state] += inner->by_state[state];
    outer->total += inner->total;
    outer->nodes_done += inner->nodes_done;
    for (size_t i = 0; i < SAMPLE_SIZE; i++) {
        if (inner->slurm_ids.names[i].len)
            sample_add(&outer->slurm_ids, batches->arena, inner->slurm_ids.names[i]);
        if (inner->slurm_nodes.names[i].len)
            sample_add(&outer->slurm_nodes, batches->arena, inner->slurm_nodes.names[i]);
    }
    outer->slurm_ids.has_more |= inner->slurm_ids.has_more;
    outer->slurm_nodes.has_more |= inner->slurm_nodes.has_more;
    outer->slurm_memory_mib = MAX(outer->slurm_memory_mib, inner->slurm_memory_mib);
}

void batches_list(Batches *batches, Listing *listing, bool complete)
{
    AUTO_ARENA Arena scratch = {0};
    choose_columns(&listing->layout, batches);
    listing_order_by(listing, "ClusterId");
    VEC_EACH(batch, &batches->all)
        fold_sub_dag(batches, *batch);
    VEC_EACH(batch, &batches->all) {
        if (!(*batch)->is_folded)
            listing_add(listing, describe_batch(&scratch, *batch, complete));
        arena_reset(&scratch);
    }
}

void batches_free(Batches *batches)
{
    map_free(&batches->by_key);
    map_free(&batches->clusters);
    buf_free(&batches->key);
}
