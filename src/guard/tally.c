#include "guard/tally.h"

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

static Sums count_processes(Tally *tally, const Tree *tree)
{
    Sums sums = {0};
    VEC_EACH(each, &tree->processes) {
        Process *process = *each;
        if (!process->count.is_counted)
            count_newcomer(tally, tree, process);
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

static Bounds bound(Tally *tally, const Sums *sums, const Segments *segments)
{
    Bounds anon = bound_anon(tally, sums), shmem = bound_shmem(tally, sums, segments);
    return (Bounds){anon.least + shmem.least, anon.most + shmem.most};
}

Bounds tally_update(Tally *tally, const Tree *tree, const Segments *segments)
{
    Sums sums = count_processes(tally, tree);
    return bound(tally, &sums, segments);
}

static void take_shares(const Tree *tree, Segments *segments)
{
    AUTO_BUF Buf text = {0};
    VEC_EACH(each, &tree->processes) {
        Process *process = *each;
        ProcShare *share = &process->count.share;
        *share = (ProcShare){0};
        if (process->memory.virtual && proc_read(process->live_thread, "smaps_rollup", &text) &&
            proc_parse_rollup(buf_str(&text), share))
            share->shmem_bytes -= segments_mapped_by(segments, process);
    }
}

/* What a process let go of during the census may since have been counted in another's share. */
static int64_t share_kept(int64_t share_bytes, int64_t before_bytes, int64_t after_bytes)
{
    return MAX(0, share_bytes - MAX(0, before_bytes - after_bytes));
}

Bounds tally_census(Tally *tally, Tree *tree, Segments *segments)
{
    take_shares(tree, segments);
    tree_refresh(tree, REFRESH_ALL);
    ProcShare total = {0};
    VEC_EACH(each, &tree->processes) {
        const Process *process = *each;
        const ProcessCount *before = &process->count;
        total.anon_bytes +=
            share_kept(before->share.anon_bytes, before->anon_bytes, anon_bytes(process));
        total.shmem_bytes +=
            share_kept(before->share.shmem_bytes, before->shmem_bytes, process->memory.shmem);
    }

    Sums sums = count_processes(tally, tree);
    tally->anon_repeats_bytes = MIN(tally->anon_repeats_bytes, sums.anon - total.anon_bytes);
    tally->anon_repeats_bytes = MAX(0, tally->anon_repeats_bytes);
    tally->anon_most_bytes = total.anon_bytes;
    tally->shmem_sum_bytes = sums.shmem - sums.shmem_gained;
    tally->loose_shmem_bytes = total.shmem_bytes;
    tally->shmem_most_bytes = total.shmem_bytes + segments->total_bytes;
    return bound(tally, &sums, segments);
}
