#include "engine/journal.h"
#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"
#include "sys/file.h"

#include <inttypes.h>
#include <unistd.h>

static SlurmRun *find_run(const Slurm *slurm, const FleetWorker *worker, RunId id)
{
    SlurmRun *run = map_get(&slurm->open_runs, MAP_KEY(id));
    return run && run->batch && run->batch->worker == worker ? run : NULL;
}

static void take_entries(ResultScan *scan, FleetWorker *worker, Str entries)
{
    for (JournalEntry entry; journal_take(&entries, &entry);) {
        RunReport *report = &entry.report;
        SlurmRun *run = find_run(scan->slurm, worker, report->run);
        if (!run)
            continue;
        worker->recent_starts += run->is_queued;
        run->holder = worker->run->holder;
        backlog_note_started(run);
        if (report->kind == RUN_ENDED && report->ending == ENDED_BY_LOSS)
            fleet_excuse_loss(scan->slurm, run, report, scan->arena);
        result_pass_on(scan, run, report);
    }
}

static void take_bulletin(ResultScan *scan, FleetWorker *worker, const Bulletin *bulletin)
{
    Slurm *slurm = scan->slurm;
    run_find_holder(slurm, worker->run);
    worker->run->sequence = (int32_t)bulletin->number;
    worker->has_reported = true;
    worker->taken = bulletin->taken;
    worker->ends_ms = clock_steady_ms() + MIN(bulletin->left_ms, INT64_MAX / 2);
    slurm->fleet.failures = 0;
    take_entries(scan, worker, bulletin->entries);
    VEC_EACH(declined, &bulletin->declined) {
        SlurmRun *run = find_run(slurm, worker, declined->run);
        if (!run || run->stops || !run_withdraw(slurm, run))
            continue;
        run->needs_ms = declined->needs_ms;
        run->concessions.has_no_worker |= declined->is_too_long;
        run_requeue(slurm, run);
    }
}

static const char *bulletin_path(ResultScan *scan, const FleetWorker *worker, int64_t number)
{
    return spool_result_path(scan->arena, run_place(scan->slurm, worker->run),
                             number ? arena_printf(scan->arena, "%" PRId64, number) : LAST_RESULT);
}

/* Reports that are kept for a recovery point into it; otherwise it goes with `scratch`. */
static bool read_bulletin(ResultScan *scan, Arena *scratch, const FleetWorker *worker,
                          int64_t number, Bulletin *bulletin)
{
    Arena *arena = scan->recovered ? scan->arena : scratch;
    Str bytes;
    Error later;
    return file_read(arena, bulletin_path(scan, worker, number), SPOOL_FILE_LIMIT_BYTES, &bytes,
                     &later) &&
           bulletin_get(bytes, arena, bulletin);
}

/*
 * A listing has no order, and may miss a file that is being made, so the earlier ones are looked
 * for by name. One that is not there has been read, committed and removed.
 */
bool bulletins_read(ResultScan *scan, FleetWorker *worker, int64_t number)
{
    AUTO_ARENA Arena scratch = {0};
    SlurmRun *own = worker->run;
    Bulletin named;
    if (number && number <= own->sequence)
        return true;
    if (!read_bulletin(scan, &scratch, worker, number, &named)) {
        if (!number && scan->recovered && access(bulletin_path(scan, worker, 0), F_OK) != 0)
            unlink(bulletin_path(scan, worker, 0)); /* a seal whose ending was never committed */
        return false;
    }
    int64_t first = named.number;
    while (first - 1 > own->sequence && access(bulletin_path(scan, worker, first - 1), F_OK) == 0)
        first--;
    for (; first < named.number; first++) {
        AUTO_ARENA Arena arena = {0};
        Bulletin earlier;
        if (!read_bulletin(scan, &arena, worker, first, &earlier))
            return false;
        take_bulletin(scan, worker, &earlier);
    }
    take_bulletin(scan, worker, &named);
    if (named.is_last)
        run_end(scan->slurm, own, NULL);
    return true;
}

void bulletins_read_unlisted(Slurm *slurm, FleetWorker *worker)
{
    AUTO_ARENA Arena arena = {0};
    ResultScan scan = {.slurm = slurm, .arena = &arena};
    while (bulletins_read(&scan, worker, (int64_t)worker->run->sequence + 1))
        continue;
}
