#include "listing/dag_tree.h"

#include "listing/job_totals.h"
#include "listing/selection.h"

enum { DEEPEST = 64 };

typedef struct {
    int64_t clusters[DEEPEST]; /* the job's, then its manager's, and so on up */
    size_t count;
    bool is_whole;
} Lineage;

void dag_tree_order(Listing *listing)
{
    listing_order_by(listing, "PlimsollDagPath");
    listing_order_by(listing, "ProcId");
}

static void trace(const DagTree *tree, const Ad *job, Lineage *lineage)
{
    int64_t above = int_of(job, NAME("DAGManJobId"), 0);
    lineage->clusters[0] = job_id_of(job).cluster;
    for (lineage->count = 1; above && lineage->count < DEEPEST;) {
        const int64_t *parent = map_get(&tree->parents, MAP_KEY(above));
        if (!parent)
            break;
        lineage->clusters[lineage->count++] = above;
        above = *parent;
    }
    lineage->is_whole = !above;
}

static void list(Listing *listing, const Ad *job, const Lineage *lineage)
{
    AUTO_BUF Buf path = {0};
    for (size_t i = lineage->count; i-- > 0;) {
        buf_add_int(&path, lineage->clusters[i]);
        buf_add_char(&path, ' ');
    }
    Ad *placed = ad_new(job->arena, job);
    ad_put(placed, NAME("PlimsollDagPath"), value_string(arena_str(job->arena, buf_str(&path))));
    ad_put(placed, NAME("PlimsollDagDepth"), value_int((int64_t)lineage->count - 1));
    listing_add(listing, placed);
}

void dag_tree_add(DagTree *tree, Listing *listing, const Ad *job)
{
    if (job_is_manager(job)) {
        int64_t cluster = job_id_of(job).cluster, parent = int_of(job, NAME("DAGManJobId"), 0);
        map_put(&tree->parents, arena_str(tree->arena, MAP_KEY(cluster)),
                arena_copy(tree->arena, &parent, sizeof parent));
    }
    Lineage lineage;
    trace(tree, job, &lineage);
    if (lineage.is_whole)
        list(listing, job, &lineage);
    else
        VEC_PUSH_IN(tree->arena, &tree->early, ad_flatten(tree->arena, job));
}

void dag_tree_finish(DagTree *tree, Listing *listing)
{
    VEC_EACH(job, &tree->early) {
        Lineage lineage;
        trace(tree, *job, &lineage);
        list(listing, *job, &lineage);
    }
    map_free(&tree->parents);
}
