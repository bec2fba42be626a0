#include "engine/slurm/fleet/fleet.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

/* The service's own record of a batch: for each run, Slurm's id of its array, or LEDGER_DONE. */
#define LEDGER_FILE "ledger"
typedef uint32_t LedgerItem;
#define LEDGER_DONE UINT32_MAX

Batch *batch_find(const Slurm *slurm, Str name)
{
    return map_get(&slurm->batches_by_name, name);
}

static Batch *batch_add(Slurm *slurm, const char *name, Str shape, FleetWorker *worker)
{
    Batch *batch = xcalloc(1, sizeof *batch);
    batch->name = xstrdup(name);
    batch->worker = worker;
    batch->is_backlog = worker != NULL;
    buf_add(&batch->shape, shape);
    VEC_PUSH(&slurm->batches, batch);
    map_put(&slurm->batches_by_name, str_from(batch->name), batch);
    return batch;
}

static void batch_take(Batch *batch, SlurmRun *run)
{
    run->batch = batch;
    run->index = (int64_t)batch->runs.count;
    VEC_PUSH(&batch->runs, run);
}

static void batch_free(Slurm *slurm, Batch *batch)
{
    map_remove(&slurm->batches_by_name, str_from(batch->name));
    VEC_EACH(run, &batch->runs)
        run_free(*run);
    VEC_FREE(&batch->runs);
    buf_free(&batch->shape);
    free(batch->name);
    free(batch);
}

bool batch_make(Slurm *slurm, const char *name, const SlurmRuns *runs, FleetWorker *worker,
                Error *err)
{
    AUTO_VEC StrVec orders = {0};
    VEC_EACH(run, runs)
        VEC_PUSH(&orders, buf_str(&(*run)->order));
    Str shape = buf_str(&runs->items[0]->shape);
    bool packs = shape_role(shape) == TAKES_RUNS_OF_ITS_BATCH;
    BatchHead head = {.count = (int64_t)runs->count,
                      .pack_ms = packs ? slurm->options.pack_time_s * 1000 : 0,
                      .shape = shape};
    if (!spool_write_batch(slurm->home, name, &head, orders.items, err)) {
        spool_remove_batch(slurm->home, name);
        return false;
    }
    Batch *batch = batch_add(slurm, name, shape, worker);
    VEC_EACH(run, runs) {
        batch_take(batch, *run);
        (*run)->is_edited = false;
        if (worker)
            backlog_note_handed(slurm, *run);
    }
    return true;
}

/* The batch is on disk before sbatch is called, and its name is the name of its array. */
static bool form_batch(Slurm *slurm, size_t first, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const SlurmRun *leader = slurm->waiting.items[first];
    SlurmRuns members = {0};
    for (size_t i = first; i < slurm->waiting.count; i++) {
        SlurmRun *run = slurm->waiting.items[i];
        if (!run->batch && !run->has_news && run->stage == STAGE_OPEN &&
            str_equal(buf_str(&run->shape), buf_str(&leader->shape)) &&
            (int64_t)members.count < slurm->limits.array_size)
            VEC_PUSH_IN(&arena, &members, run);
    }
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return fail_errno(err, "cannot name a batch");
    const char *name = arena_printf(&arena, "plimsoll-%s%012" PRIx64,
                                    leader->is_worker ? "worker-" : "", unique >> 16);
    return !members.count || batch_make(slurm, name, &members, NULL, err);
}

bool batch_form_next(Slurm *slurm, Error *err)
{
    size_t first = 0;
    while (first < slurm->waiting.count && slurm->waiting.items[first]->has_news)
        first++;
    bool ok = first == slurm->waiting.count || form_batch(slurm, first, err);
    runs_sift_waiting(slurm);
    return ok;
}

static bool load_run(Slurm *slurm, SlurmRun *run, LedgerItem item, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    SpooledRun place = run_place(slurm, run);
    TaskId holder;
    run->is_worker =
        !run->batch->is_backlog && shape_role(buf_str(&run->batch->shape)) == TAKES_BACKLOGS;
    if (item == LEDGER_DONE ||
        (spool_read_claim(place, &holder, &run->holder_job) && !holder.array)) {
        run->stage = STAGE_DONE;
        return true;
    }
    Amendment amendment = {0};
    if (!spool_read_amendment(&arena, place, &amendment) &&
        !spool_read_order(&arena, place, &amendment.order, err))
        return false;
    buf_add(&run->order, amendment.order);
    run->id = run_order(run).run;
    run->stops = amendment.stops;
    run->manner = amendment.manner;
    run->array = item;
    run->phase = TASK_UNSURE;
    run_find_holder(slurm, run);
    if (run->is_worker) {
        fleet_add(slurm, run);
        return true;
    }
    map_put(&slurm->open_runs, MAP_KEY(run->id), run);
    if (run->batch->is_backlog) {
        RunOrder order = run_order(run);
        run->need = run_likely_need(&order);
        backlog_note_handed(slurm, run);
    }
    return true;
}

bool batch_load(Slurm *slurm, const char *name, FleetWorker *worker, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    BatchHead head;
    if (!spool_read_head(&arena, slurm->home, name, &head, err)) {
        /* It was half made or half removed; or, being a backlog, not on disk at a power cut. */
        struct stat orders;
        bool is_void =
            err->code == ENOENT ||
            (worker &&
             stat(spool_batch_path(&arena, slurm->home, name, ORDERS_FILE), &orders) == 0 &&
             orders.st_size == 0);
        if (is_void)
            spool_remove_batch(slurm->home, name);
        return is_void;
    }
    Str ledger = STR("");
    if (!file_read(&arena, spool_batch_path(&arena, slurm->home, name, LEDGER_FILE),
                   SPOOL_FILE_LIMIT_BYTES, &ledger, err) &&
        err->code != ENOENT) /* there is none until something has happened */
        return false;

    Batch *batch = batch_add(slurm, name, head.shape, worker);
    batch->may_be_done = true;
    batch->may_have_strays =
        !worker; /* which tasks the last service had cancelled is not recorded */
    for (int64_t index = 0; index < head.count; index++) {
        LedgerItem item = 0;
        if (ledger.len >= sizeof item)
            memcpy(&item, ledger.ptr, sizeof item);
        ledger = str_skip(ledger, sizeof item);
        SlurmRun *run = xcalloc(1, sizeof *run);
        batch_take(batch, run);
        if (!load_run(slurm, run, item, err))
            return false;
    }
    return true;
}

bool batches_load(Slurm *slurm, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    if (!folder_list(&arena, spool_path(&arena, slurm->home, BATCHES_FOLDER), &names, err))
        return err->code == ENOENT;
    VEC_EACH(name, &names) {
        if (!batch_load(slurm, name->ptr, NULL, err))
            return false;
    }
    return fleet_load(slurm, err);
}

/* It is rewritten in place: any mixture of old and new items is true, if late. */
static bool write_ledger(const Slurm *slurm, const Batch *batch)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf ledger = {0};
    VEC_EACH(run, &batch->runs) {
        LedgerItem item = (*run)->stage == STAGE_DONE ? LEDGER_DONE : (LedgerItem)(*run)->array;
        buf_add(&ledger, MAP_KEY(item));
    }
    AUTO_CLOSE int fd = open(spool_batch_path(&arena, slurm->home, batch->name, LEDGER_FILE),
                             O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno == ENOENT; /* a backlog goes with its worker's folder */
    return fd_write_all(fd, buf_str(&ledger)) && close(fd_take(&fd)) == 0;
}

void batches_note_commit(Slurm *slurm)
{
    VEC_EACH(batch, &slurm->batches) {
        if (!(*batch)->has_ended)
            continue;
        (*batch)->has_ended = false;
        (*batch)->may_be_done = true;
        VEC_EACH(run, &(*batch)->runs) {
            if ((*run)->stage != STAGE_ENDED)
                continue;
            (*run)->stage = STAGE_DONE;
            run_empty(*run);
            (*batch)->ledger_is_stale = true;
        }
    }
}

bool batch_is_done(const Batch *batch)
{
    VEC_EACH(run, &batch->runs) {
        if ((*run)->stage != STAGE_DONE)
            return false;
    }
    return true;
}

static bool is_finished_with(const Slurm *slurm, Batch *batch)
{
    batch->may_be_done = batch->may_be_done && batch_is_done(batch);
    if (batch == slurm->submitting || batch->may_have_strays || !batch->may_be_done)
        return false;
    VEC_EACH(run, &batch->runs) {
        if (run_needs_cancel(*run))
            return false;
    }
    return true;
}

static void remove_files(const Slurm *slurm, const Batch *batch)
{
    AUTO_ARENA Arena arena = {0};
    Error ignored; /* the next recovery tries again */
    spool_remove_batch(slurm->home, batch->name);
    VEC_EACH(run, &batch->runs) {
        if ((*run)->is_worker)
            folder_remove(worker_folder(&arena, run_place(slurm, *run)), &ignored);
    }
}

bool batches_settle(Slurm *slurm)
{
    bool recorded = true;
    size_t kept = 0;
    VEC_EACH(each, &slurm->batches) {
        Batch *batch = *each;
        if (batch->ledger_is_stale)
            batch->ledger_is_stale = !write_ledger(slurm, batch);
        if (is_finished_with(slurm, batch)) {
            remove_files(slurm, batch);
            batch_free(slurm, batch);
        } else {
            recorded &= !batch->ledger_is_stale;
            slurm->batches.items[kept++] = batch;
        }
    }
    slurm->batches.count = kept;
    return recorded;
}

void batches_close(Slurm *slurm)
{
    VEC_EACH(batch, &slurm->batches)
        batch_free(slurm, *batch);
    VEC_EACH(run, &slurm->waiting)
        run_free(*run);
    VEC_EACH(run, &slurm->fleet.unhanded)
        run_free(*run);
    VEC_FREE(&slurm->fleet.unhanded);
    VEC_FREE(&slurm->fleet.workers);
    VEC_FREE(&slurm->batches);
    VEC_FREE(&slurm->waiting);
    map_free(&slurm->batches_by_name);
    map_free(&slurm->open_runs);
}
