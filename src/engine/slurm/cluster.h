/* What Slurm says of itself: its nodes, its limits, and our tasks. Lines that make no sense are
 * passed over. */
#pragma once

#include "base/vec.h"
#include "engine/engine.h"

extern const char *const sinfo_command[];

/* A node that is in several partitions comes once for each. Its texts end in NUL. */
typedef struct {
    Str name, partition, state;
    bool in_default_partition;
    NodeSize size;
    int64_t busy_cpus, busy_memory_mib;
    double load;
} SlurmNode;

typedef VEC(SlurmNode) SlurmNodes;

SlurmNodes nodes_parse(Arena *arena, Str sinfo_output);

int64_t gres_count_gpus(Str resources);

typedef struct {
    int64_t array_size;
    int64_t job_count;
    int64_t record_life_s; /* for so long at least, squeue shows a task that has ended */
} SlurmLimits;

/* Slurm's own defaults. */
#define DEFAULT_SLURM_LIMITS                                                                       \
    ((SlurmLimits){.array_size = 1001, .job_count = 10000, .record_life_s = 300})

SlurmLimits limits_parse(Str scontrol_output);

const char *const *squeue_command(Arena *arena);

/* Keeps squeue or scancel to our own jobs. */
const char *user_option(Arena *arena);

/* One line of squeue: a task, or those of an array that have not been told apart yet. */
typedef struct {
    Str name;
    int64_t array;
    Str indices; /* "3", "4-19,23" or, for the cancelled rest of an array, "N/A" */
    Str state, reason, node;
} TaskRecord;

bool task_record_next(Str *squeue_output, TaskRecord *record);
bool task_state_is_final(Str state);

typedef struct {
    int64_t first, last, step;
} IndexRange;

/* Takes the next range from a list of indices. */
bool index_range_next(Str *indices, IndexRange *range);

/* Appends the list of the flags that are set, in at most about `limit_bytes`. Clears the others. */
void index_list_format(Buf *out, bool *chosen, size_t count, size_t limit_bytes);
