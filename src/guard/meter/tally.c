#include "guard/meter/tally.h"

#include "base/units.h"

enum { CENSUS_STEP_BYTES = 128 * MIB, CENSUS_BYTES_PER_PROCESS = 4 * MIB };

/* Over the processes of a tree, in bytes. */
typedef struct {
    int64_t anon, unforked_anon, largest_anon, anon_gained;
    int64_t shmem, largest_shmem, shmem_gained;
} Sums;

static int64_t anon_bytes(const Process *process)
{
    return process->memory.anon + process->memory.swap;
}

static void count_newcomer(Tally *tally, const Tree *tree, Process *process)
{
    process->count.is_counted = true;
    if (!process->stat.forked) {
        process->count.faults = process->stat.faults;
        return;
    }
    tally->anon_repeats_bytes += anon_bytes(process);
    const Process *parent = tree_find(tree, process->stat.parent);
    process->count.anon_bytes = parent ? MIN(anon_bytes(process), anon_bytes(parent)) : 0;
}

/* The most anonymous memory that a process can have added to the job's since it was counted. */
static int64_t count_gain(Process *process)
{
    ProcessCount *count = &process->count;
    int64_t gain_bytes = MAX(0, anon_bytes(process) - count->anon_bytes);
    count->anon_bytes = anon_bytes(process);
    count->gained_bytes += gain_bytes;
    if (process->stat.faults != count->faults) {
        int64_t faulted_bytes = (process->stat.faults - count->faults) * page_bytes();
        gain_bytes += MAX(0, faulted_bytes - count->gained_bytes);
        count->faults = process->stat.faults;
        count->gained_bytes = 0;
    }
    return gain_bytes;
}

/* What a process lets go of during a census may go on to be counted in another's share. */
static void count_loss(Process *process)
{
    ProcessCount *count = &process->count;
    count->share.anon_bytes -= MAX(0, count->anon_bytes - anon_bytes(process));
    count->share.shmem_bytes -= MAX(0, count->shmem_bytes - process->memory.shmem);
}

static Sums count_processes(Tally *tally, const Tree *tree)
{
    Sums sums = {0};
    VEC_EACH(each, &tree->processes) {
        Process *process = *each;
        if (!process->count.is_counted)
            count_newcomer(tally, tree, process);
        count_loss(process);
        int64_t anon = anon_bytes(process), shmem = process->memory.shmem;
        sums.anon += anon;
        sums.unforked_anon += process->stat.forked ? 0 : anon;
        sums.largest_anon = MAX(sums.largest_anon, anon);
        sums.anon_gained += count_gain(process);
        sums.shmem += shmem;
        sums.largest_shmem = MAX(sums.largest_shmem, shmem);
        sums.shmem_gained += MAX(0, shmem - process->count.shmem_bytes);
        process->count.shmem_bytes = shmem;
    }
    tally->census_most.anon_bytes += sums.anon_gained;
    tally->census_most.shmem_bytes += sums.shmem_gained;
    tally->census_shmem_gained_bytes += sums.shmem_gained;
    return sums;
}

static Bounds bound_anon(Tally *tally, const Sums *sums)
{
    int64_t least = MAX(sums->largest_anon, sums->unforked_anon);
    least = MAX(least, sums->anon - tally->anon_repeats_bytes);
    tally->anon_repeats_bytes = sums->anon - least;
    int64_t most = MIN(sums->anon, tally->anon_most_bytes + sums->anon_gained);
    tally->anon_most_bytes = MAX(least, most);
    return (Bounds){least, tally->anon_most_bytes};
}

static Bounds bound_shmem(Tally *tally, const Sums *sums, const Segments *segments)
{
    int64_t unmapped_bytes = tally->shmem_sum_bytes + sums->shmem_gained - sums->shmem;
    bool has_new_segment = segments->found_at_ns != tally->segments_found_at_ns;
    tally->loose_shmem_bytes =
        has_new_segment ? 0 : MAX(0, tally->loose_shmem_bytes - unmapped_bytes);
    int64_t least = MAX(sums->largest_shmem, segments->total_bytes + tally->loose_shmem_bytes);

    int64_t gained = sums->shmem_gained + MAX(0, segments->total_bytes - tally->segments_bytes);
    int64_t most = MIN(sums->shmem + segments->total_bytes, tally->shmem_most_bytes + gained);
    tally->shmem_most_bytes = MAX(least, most);
    tally->shmem_sum_bytes = sums->shmem;
    tally->segments_bytes = segments->total_bytes;
    tally->segments_found_at_ns = segments->found_at_ns;
    return (Bounds){least, tally->shmem_most_bytes};
}

Bounds tally_update(Tally *tally, const Tree *tree, const Segments *segments)
{
    Sums sums = count_processes(tally, tree);
    Bounds anon = bound_anon(tally, &sums), shmem = bound_shmem(tally, &sums, segments);
    return (Bounds){anon.least + shmem.least, anon.most + shmem.most};
}

void tally_begin_census(Tally *tally, const Tree *tree)
{
    tally->census_most = (ProcShare){0};
    tally->census_shmem_gained_bytes = 0;
    VEC_EACH(process, &tree->processes) {
        (*process)->count.awaits_census = (*process)->memory.virtual > 0;
        (*process)->count.is_in_census = false;
        (*process)->count.share = (ProcShare){0};
    }
}

bool tally_step_census(Tally *tally, const Tree *tree, Segments *segments)
{
    AUTO_BUF Buf text = {0};
    int64_t walked_bytes = 0;
    VEC_EACH(each, &tree->processes) {
        Process *process = *each;
        if (!process->count.awaits_census)
            continue;
        if (walked_bytes >= CENSUS_STEP_BYTES)
            return true;
        walked_bytes += process->memory.anon + process->memory.mapped + CENSUS_BYTES_PER_PROCESS;
        process->count.awaits_census = false;

        ProcShare share = {0};
        process->count.is_in_census = proc_read(process->live_thread, "smaps_rollup", &text) &&
                                      proc_parse_rollup(buf_str(&text), &share);
        if (process->count.is_in_census)
            share.shmem_bytes = MAX(0, share.shmem_bytes - segments_mapped_by(segments, process));
        process->count.share = share;
        tally->census_most.anon_bytes += share.anon_bytes;
        tally->census_most.shmem_bytes += share.shmem_bytes;
    }
    return false;
}

Bounds tally_end_census(Tally *tally, const Tree *tree, const Segments *segments)
{
    tally_update(tally, tree, segments);
    int64_t repeats_bytes = 0, anon_share_bytes = 0, shmem_share_bytes = 0;
    VEC_EACH(each, &tree->processes) {
        const ProcessCount *count = &(*each)->count;
        repeats_bytes += count->is_in_census ? count->share.repeated_bytes : anon_bytes(*each);
        anon_share_bytes += MAX(0, count->share.anon_bytes);
        shmem_share_bytes += MAX(0, count->share.shmem_bytes);
    }
    /* Shared memory can gain sharers: a page that was mapped meanwhile may be in two shares. */
    tally->loose_shmem_bytes = MAX(0, shmem_share_bytes - tally->census_shmem_gained_bytes);
    tally->census_bytes = anon_share_bytes + tally->loose_shmem_bytes + segments->total_bytes;
    tally->anon_repeats_bytes = MIN(tally->anon_repeats_bytes, repeats_bytes);
    tally->anon_most_bytes = tally->census_most.anon_bytes;
    tally->shmem_most_bytes = tally->census_most.shmem_bytes + segments->total_bytes;
    return tally_update(tally, tree, segments);
}
