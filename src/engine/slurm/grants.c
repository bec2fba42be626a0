#include "engine/slurm/grants.h"

#include "base/map.h"

const char *const *const question_commands[QUESTIONS] = {
    [QUESTION_CONFIG] = (const char *const[]){"scontrol", "show", "config", NULL},
    [QUESTION_PARTITIONS] =
        (const char *const[]){"scontrol", "--all", "--oneliner", "show", "partition", NULL},
    [QUESTION_RESERVES] =
        (const char *const[]){"scontrol", "--all", "--oneliner", "show", "node", NULL},
    [QUESTION_NODES] = sinfo_command,
};

/* PartitionName=main Hidden=NO DefMemPerCPU=128 MaxMemPerNode=UNLIMITED */
static Str field_of(Str line, const char *name)
{
    for (Str item, key, value; str_next_token(&line, " ", &item);) {
        if (str_cut(item, '=', &key, &value) && str_is(key, name))
            return value;
    }
    return STR("");
}

static int64_t number_of(Str line, const char *name)
{
    int64_t number;
    return str_to_int(field_of(line, name), &number) ? number : 0;
}

/* Gives "Name = value" lines the form of one line of fields. */
static Str as_fields(Arena *arena, Str config)
{
    AUTO_BUF Buf fields = {0};
    for (Str line, name, value; str_next_line(&config, &line);) {
        if (str_cut(line, '=', &name, &value))
            buf_printf(&fields, STR_FMT "=" STR_FMT " ", STR_ARG(str_trim(name)),
                       STR_ARG(str_trim(value)));
    }
    return arena_str(arena, buf_str(&fields));
}

static Map lines_by(Arena *arena, Str text, const char *key)
{
    Map lines = {.arena = arena};
    for (Str line; str_next_line(&text, &line);)
        map_put(&lines, field_of(line, key), arena_copy(arena, &line, sizeof line));
    return lines;
}

static Str line_for(const Map *lines, Str name)
{
    const Str *line = map_get(lines, name);
    return line ? *line : STR("");
}

/* A partition's limit, of either kind, replaces the cluster's. */
static Str line_that_sets(Str partition, Str config, const char *per_node, const char *per_cpu)
{
    return number_of(partition, per_node) || number_of(partition, per_cpu) ? partition : config;
}

typedef struct {
    int64_t most_cpus, most_mib;
    int64_t most_per_cpu_mib, default_per_cpu_mib;
} PartitionLimits;

static PartitionLimits partition_limits(Str partition, Str config)
{
    Str most = line_that_sets(partition, config, "MaxMemPerNode", "MaxMemPerCPU");
    Str usual = line_that_sets(partition, config, "DefMemPerNode", "DefMemPerCPU");
    return (PartitionLimits){.most_cpus = number_of(partition, "MaxCPUsPerNode") ?: INT32_MAX,
                             .most_mib = number_of(most, "MaxMemPerNode") ?: INT32_MAX,
                             .most_per_cpu_mib = number_of(most, "MaxMemPerCPU"),
                             .default_per_cpu_mib = number_of(usual, "DefMemPerCPU")};
}

static Grant grant_of(const SlurmNode *node, const PartitionLimits *limits, Str reserves)
{
    Grant grant = {.partition = node->partition,
                   .in_default_partition = node->in_default_partition,
                   .size = node->size,
                   .most_per_cpu_mib = limits->most_per_cpu_mib,
                   .default_per_cpu_mib = limits->default_per_cpu_mib};
    NodeSize *size = &grant.size;
    size->cpus = MIN(number_of(reserves, "CPUEfctv") ?: size->cpus, limits->most_cpus);

    /* A RealMemory of 1 is Slurm's default. */
    if (size->memory_mib <= 1) {
        size->memory_mib = UNKNOWN_MEMORY_MIB;
        return grant;
    }
    size->memory_mib =
        MIN(size->memory_mib - number_of(reserves, "MemSpecLimit"), limits->most_mib);
    if (grant.most_per_cpu_mib)
        size->memory_mib = MIN(size->memory_mib, size->cpus * grant.most_per_cpu_mib);
    return grant;
}

static bool grant_equal(const Grant *a, const Grant *b)
{
    return str_equal(a->partition, b->partition) &&
           a->in_default_partition == b->in_default_partition &&
           memcmp(&a->size, &b->size, sizeof a->size) == 0 &&
           a->most_per_cpu_mib == b->most_per_cpu_mib &&
           a->default_per_cpu_mib == b->default_per_cpu_mib;
}

static bool grants_have(const Grants *grants, const Grant *grant)
{
    VEC_EACH(each, grants) {
        if (grant_equal(each, grant))
            return true;
    }
    return false;
}

static Grants work_out_grants(Arena *arena, const Buf *answers)
{
    AUTO_ARENA Arena scratch = {0};
    Str config = as_fields(&scratch, buf_str(&answers[QUESTION_CONFIG]));
    Map partitions = lines_by(&scratch, buf_str(&answers[QUESTION_PARTITIONS]), "PartitionName");
    Map reserves = lines_by(&scratch, buf_str(&answers[QUESTION_RESERVES]), "NodeName");
    Map known_limits = {.arena = &scratch};
    SlurmNodes nodes = nodes_parse(&scratch, buf_str(&answers[QUESTION_NODES]));
    Grants grants = {0};
    VEC_EACH(node, &nodes) {
        PartitionLimits *limits = map_get(&known_limits, node->partition);
        if (!limits) {
            limits = ARENA_NEW(&scratch, PartitionLimits);
            *limits = partition_limits(line_for(&partitions, node->partition), config);
            map_put(&known_limits, node->partition, limits);
        }
        Grant grant = grant_of(node, limits, line_for(&reserves, node->name));
        if (grants_have(&grants, &grant))
            continue;
        grant.partition = arena_str(arena, grant.partition);
        VEC_PUSH_IN(arena, &grants, grant);
    }
    return grants;
}

/* The whole answer is a kilobyte for each node. */
static void keep_reserves(Buf *kept, Str answer)
{
    static const char *const names[] = {"NodeName", "CPUEfctv", "MemSpecLimit"};
    for (Str line; str_next_line(&answer, &line); buf_add_char(kept, '\n')) {
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            Str value = field_of(line, names[i]);
            buf_printf(kept, "%s=" STR_FMT " ", names[i], STR_ARG(value));
        }
    }
}

bool site_learn(SlurmSite *site, Question question, Str answer)
{
    buf_clear(&site->answers[question]);
    (question == QUESTION_RESERVES ? keep_reserves : buf_add)(&site->answers[question], answer);

    Arena old_arena = site->arena;
    Grants old = site->grants;
    site->arena = (Arena){0};
    site->grants = work_out_grants(&site->arena, site->answers);
    bool has_changed = old.count != site->grants.count;
    VEC_EACH(grant, &old)
        has_changed |= !grants_have(&site->grants, grant);
    arena_free(&old_arena);
    return has_changed;
}

void site_free(SlurmSite *site)
{
    for (size_t i = 0; i < QUESTIONS; i++)
        buf_free(&site->answers[i]);
    arena_free(&site->arena);
}

bool grant_is_among(const Grant *grant, const char *partitions)
{
    if (!partitions || !*partitions)
        return !partitions || grant->in_default_partition;
    for (Str rest = str_from(partitions), name; str_next_token(&rest, ",", &name);) {
        if (str_equal(name, grant->partition))
            return true;
    }
    return false;
}

NodeSize site_largest(const SlurmSite *site, const char *partitions)
{
    NodeSize largest = {0};
    VEC_EACH(grant, &site->grants) {
        if (!grant_is_among(grant, partitions))
            continue;
        largest.cpus = MAX(largest.cpus, grant->size.cpus);
        largest.memory_mib = MAX(largest.memory_mib, grant->size.memory_mib);
        largest.gpus = MAX(largest.gpus, grant->size.gpus);
    }
    return largest;
}
