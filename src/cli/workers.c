#include "cli/workers.h"

#include "base/escape.h"
#include "base/units.h"
#include "classad/lines.h"
#include "client/home.h"
#include "engine/engine.h"
#include "sys/clock.h"

#include <inttypes.h>

static StrVec find_ads(Arena *arena)
{
    StrVec ads = {0};
    Error told; /* by whatever the command did first */
    const char *home = home_find(arena, &told);
    if (home)
        engine_slurm_workers(arena, home, &ads);
    return ads;
}

void workers_add_ads(Buf *ads)
{
    AUTO_ARENA Arena arena = {0};
    StrVec found = find_ads(&arena);
    VEC_EACH(ad, &found) {
        buf_add(ads, *ad);
        buf_add_char(ads, '\n');
    }
}

static bool is_queued(const Ad *worker)
{
    return strcmp(ad_get_string(worker, "State", ""), "Matched") == 0;
}

void workers_add_summary(Buf *out)
{
    AUTO_ARENA Arena arena = {0};
    StrVec found = find_ads(&arena);
    int64_t running = 0, cpus = 0, busy_cpus = 0;
    VEC_EACH(text, &found) {
        const Ad *worker = ad_load(&arena, *text, NULL);
        running += !is_queued(worker);
        cpus += is_queued(worker) ? 0 : ad_get_int(worker, "Cpus", 0);
        busy_cpus += ad_get_int(worker, "SlurmAllocatedCpus", 0);
    }
    if (found.count)
        buf_printf(out,
                   "Slurm workers: %" PRId64 " running, with %" PRId64 " of %" PRId64
                   " CPUs busy; %" PRId64 " in Slurm's queue\n",
                   running, busy_cpus, cpus, (int64_t)found.count - running);
}

static const char *share_text(Arena *arena, const Ad *worker, const char *part, const char *whole)
{
    return arena_printf(arena, "%" PRId64 "/%" PRId64, ad_get_int(worker, part, 0),
                        ad_get_int(worker, whole, 0));
}

static void add_row(Buf *out, Arena *arena, const Ad *worker)
{
    int64_t ends_s = ad_get_int(worker, "PlimsollWorkerEnds", 0);
    AUTO_BUF Buf row = {0};
    buf_printf(&row, "%-14s %-12s %7s %15s %5" PRId64 " %7" PRId64 "  ",
               ad_get_string(worker, "SlurmJobId", ""),
               is_queued(worker) ? "-" : ad_get_string(worker, "Machine", ""),
               share_text(arena, worker, "SlurmAllocatedCpus", "Cpus"),
               share_text(arena, worker, "SlurmAllocatedMemory", "Memory"),
               ad_get_int(worker, "NumDynamicSlots", 0), ad_get_int(worker, "PlimsollBacklog", 0));
    if (is_queued(worker))
        buf_printf(&row, "queued (%s)", ad_get_string(worker, "PlimsollWaitReason", "None"));
    else if (ends_s)
        buf_printf(&row, "%s left", duration_text((double)MAX(ends_s - clock_epoch_s(), 0)).text);
    else
        buf_add_cstr(&row, "running");
    escape_printable(out, buf_str(&row));
    buf_add_char(out, '\n');
}

static int compare_texts(const void *a, const void *b)
{
    return str_compare(*(const Str *)a, *(const Str *)b);
}

void workers_add_table(Buf *out)
{
    AUTO_ARENA Arena arena = {0};
    StrVec found = find_ads(&arena);
    VEC_SORT(&found, compare_texts);
    if (found.count)
        buf_printf(out, "\n%-14s %-12s %7s %15s %5s %7s  %s\n", "Worker", "Node", "CPUs",
                   "Memory (MB)", "Jobs", "Backlog", "State");
    VEC_EACH(text, &found)
        add_row(out, &arena, ad_load(&arena, *text, NULL));
}
