#include "engine/journal.h"
#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <unistd.h>

typedef struct {
    SlurmRun *run; /* NULL if it is of no batch that we have */
    bool is_last;
    int64_t count; /* 0 for the last */
} ResultName;

/* False for a file that is still being written. */
static bool read_name(const Slurm *slurm, Str name, ResultName *parsed)
{
    Str batch_name, number, suffix;
    int64_t index;
    if (!str_cut(name, '.', &batch_name, &suffix) || !str_cut(suffix, '.', &number, &suffix) ||
        !str_to_int(number, &index))
        return false;
    const Batch *batch = batch_find(slurm, batch_name);
    bool is_known = batch && index >= 0 && (size_t)index < batch->runs.count;
    *parsed = (ResultName){.run = is_known ? batch->runs.items[index] : NULL,
                           .is_last = str_is(suffix, LAST_RESULT)};
    return parsed->is_last || (str_to_int(suffix, &parsed->count) && parsed->count > 0) ||
           !is_known;
}

void result_pass_on(ResultScan *scan, SlurmRun *run, const RunReport *report)
{
    bool ends = report->kind == RUN_ENDED;
    if (ends && !run->batch->is_backlog && ending_is_in_doubt(report)) {
        report_put(&run->doubt, report);
        run->doubt_ms = clock_steady_ms();
        return;
    }
    if (scan->recovered && report->sequence)
        VEC_PUSH_IN(scan->arena, scan->recovered, *report);
    if (ends)
        run_end(scan->slurm, run, scan->recovered ? NULL : report);
    else if (!scan->recovered)
        engine_report(&scan->slurm->engine, report);
    scan->slurm->awaits_commit = true;
}

/* Returns whether the file was whole. One that is not yet may be on its way through a cache. */
static bool read_result(ResultScan *scan, const char *path, const ResultName *name)
{
    SlurmRun *run = name->run;
    if (run->is_worker)
        return bulletins_read(scan, run->worker, name->count);
    Str entries;
    Error err;
    if (!file_read(scan->arena, path, SPOOL_FILE_LIMIT_BYTES, &entries, &err)) {
        if (scan->recovered && err.code == ENOENT) /* a seal whose ending was never committed */
            unlink(path);
        return false;
    }
    if (!journal_take_header(&entries, &err))
        return false;
    run_find_holder(scan->slurm, run);
    bool has_ending = false;
    for (JournalEntry entry; !has_ending && journal_take(&entries, &entry);) {
        has_ending = entry.report.kind == RUN_ENDED;
        if (entry.report.sequence && entry.report.sequence <= run->sequence)
            continue;
        run->sequence = MAX(run->sequence, entry.report.sequence);
        result_pass_on(scan, run, &entry.report);
    }
    return name->is_last ? has_ending : entries.len == 0;
}

static bool scan_file(ResultScan *scan, const char *folder, Str file)
{
    Slurm *slurm = scan->slurm;
    ResultName name;
    if (map_get(&slurm->results_read, file) || !read_name(slurm, file, &name))
        return false;

    /* An ending in doubt stays on disk until the doubt is over. */
    SlurmRun *run = name.run;
    bool is_open = run && run->stage == STAGE_OPEN;
    if (is_open &&
        (run->doubt.len || !read_result(scan, path_join(scan->arena, folder, file.ptr), &name)))
        return false;
    if (!is_open || !run->doubt.len) {
        char *kept = xstrdup(file.ptr);
        map_put(&slurm->results_read, str_from(kept), kept);
    }
    return is_open;
}

bool results_scan(Slurm *slurm, Arena *arena, RunReports *recovered)
{
    ResultScan scan = {.slurm = slurm, .arena = arena, .recovered = recovered};
    const char *folder = spool_path(arena, slurm->home, RESULTS_FOLDER);
    StrVec files = {0};
    Error ignored; /* the next scan tries again */
    folder_list(arena, folder, &files, &ignored);
    bool found = false;
    VEC_EACH(file, &files)
        found |= scan_file(&scan, folder, *file);
    return found;
}

void results_forget(Slurm *slurm, bool removes_files)
{
    AUTO_ARENA Arena arena = {0};
    const char *folder = spool_path(&arena, slurm->home, RESULTS_FOLDER);
    MAP_EACH(entry, &slurm->results_read) {
        if (removes_files)
            unlink(path_join(&arena, folder, entry->value));
        free(entry->value);
    }
    map_free(&slurm->results_read);
    slurm->results_read = (Map){0};
}
