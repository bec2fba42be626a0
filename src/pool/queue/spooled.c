#include "pool/queue/spooled.h"

#include "engine/run/spooled_inputs.h"
#include "engine/run/spooled_outputs.h"
#include "engine/run/worker.h"
#include "sys/claim.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <fcntl.h>

/* The ads of a pool that has been copied name the folders of the original, which are not ours. */
static const char *own_path(Pool *pool, Arena *arena, const char *path)
{
    return arena_printf(arena, "%s/" SPOOLED_FOLDER "/%s", pool->host.home, path_name(arena, path));
}

static void note_unwanted(Pool *pool, const char *path)
{
    buf_add(&pool->unwanted_spool, (Str){path, strlen(path) + 1});
}

void spooled_note_departure(Pool *pool, const Job *job)
{
    const char *folder = spooled_outputs_folder(job->ad);
    if (!folder)
        return;
    folder = own_path(pool, job->ad->arena, folder);
    if (!spooled_outputs_wait(job->ad, folder))
        note_unwanted(pool, folder);
    else
        pool_log(pool,
                 "job %s has left the queue, and its outputs stay in %s until transfer-data "
                 "fetches them",
                 job_id_text(job->id).text, folder);
}

void spooled_note_end(Pool *pool, const Ad *cluster)
{
    if (spooled_folder(cluster))
        note_unwanted(pool, own_path(pool, cluster->arena, spooled_folder(cluster)));
}

/* `paths[0]` is several, one after another, and then an empty one. */
static void remove_all(const char *const *paths)
{
    Error ignored; /* it takes only room */
    for (const char *path = paths[0]; *path; path += strlen(path) + 1)
        folder_remove(path, &ignored);
}

void spooled_clear(Pool *pool)
{
    if (!pool->unwanted_spool.len)
        return;
    run_in_background(remove_all, (const char *[]){buf_cstr(&pool->unwanted_spool)});
    buf_clear(&pool->unwanted_spool);
}

void spooled_sweep(Pool *pool)
{
    if (!pool->spool_sweep_due || !pool_is_committed(pool))
        return;
    pool->spool_sweep_due = false;
    AUTO_ARENA Arena arena = {0};
    const char *parent = path_join(&arena, pool->host.home, SPOOLED_FOLDER);
    AUTO_CLOSE int claims_fd = claims_open(parent);
    StrVec names = {0};
    if (claims_fd < 0 || !folder_list_at(&arena, AT_FDCWD, parent, &names))
        return;
    VEC_EACH(name, &names) {
        int32_t cluster = spooled_folder_cluster(*name);
        if (!cluster)
            continue;
        Tally tally = store_sum_tallies(pool->store, cluster, cluster);
        if (tally.pending + tally_in_queue(&tally) > 0 || store_has_failed(pool->store))
            continue;
        if (claim_is_made_elsewhere(claims_fd, cluster))
            pool->spool_sweep_due = true;
        else
            note_unwanted(pool, path_join(&arena, parent, name->ptr));
    }
    spooled_clear(pool);
}
