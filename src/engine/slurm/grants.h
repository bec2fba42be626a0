/* What Slurm will grant one job on one node, which is often less than the node has. */
#pragma once

#include "engine/slurm/cluster.h"

/* Stands for the memory of a node that Slurm has not been told. */
enum { UNKNOWN_MEMORY_MIB = INT32_MAX };

/* Like nodes of one partition. */
typedef struct {
    Str partition;
    bool in_default_partition;
    NodeSize size;
    int64_t most_per_cpu_mib;    /* above this, a job is given more CPUs; or 0 */
    int64_t default_per_cpu_mib; /* what comes with a CPU if no memory is asked for; or 0 */
} Grant;

typedef VEC(Grant) Grants;

typedef enum {
    QUESTION_CONFIG,
    QUESTION_PARTITIONS,
    QUESTION_RESERVES,
    QUESTION_NODES,
    QUESTIONS
} Question;

extern const char *const *const question_commands[QUESTIONS];

/* Zeroed, it knows nothing. */
typedef struct {
    Buf answers[QUESTIONS];
    Arena arena;
    Grants grants;
} SlurmSite;

/* Returns whether the grants have changed. */
bool site_learn(SlurmSite *site, Question question, Str answer);
void site_free(SlurmSite *site);

/* Of a list of partitions, NULL is every partition, and "" the default one. */
bool grant_is_among(const Grant *grant, const char *partitions);

/* The most of each resource. All are 0 if there is no such partition. */
NodeSize site_largest(const SlurmSite *site, const char *partitions);
