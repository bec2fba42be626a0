#include "engine/slurm/cluster.h"

#include <unistd.h>

const char *const sinfo_command[] = {
    "sinfo",
    "--all",
    "--noheader",
    "--Node",
    "--Format=NodeList:|,Partition:|,StateLong:|,CPUsState:|,Memory:|,AllocMem:|,CPUsLoad:|,Gres:|",
    NULL};

const char *user_option(Arena *arena)
{
    return arena_printf(arena, "--user=%u", getuid());
}

const char *const *squeue_command(Arena *arena)
{
    /* The name comes last because another job's name may hold anything. */
    const char *argv[] = {
        "squeue",           "--noheader", "--all", "--states=all", "--format=%F|%K|%T|%N|%r|%j",
        user_option(arena), NULL};
    return arena_copy(arena, argv, sizeof argv);
}

static Str take_field(Str *rest, char separator)
{
    Str field;
    if (!str_cut(*rest, separator, &field, rest))
        *rest = STR("");
    return str_trim(field);
}

static int64_t leading_number(Str text)
{
    size_t digits = 0;
    while (digits < text.len && ascii_is_digit(text.ptr[digits]))
        digits++;
    int64_t number = 0;
    return str_to_int(str_slice(text, 0, digits), &number) ? number : 0;
}

/* gpu:a100:2(S:0,1),gpu:1,bandwidth:lustre:4G */
int64_t gres_count_gpus(Str resources)
{
    int64_t gpus = 0;
    for (Str resource; str_next_token(&resources, ",", &resource);) {
        resource = take_field(&resource, '(');
        if (!str_is(take_field(&resource, ':'), "gpu"))
            continue;
        int64_t count = 1;
        for (Str part; str_next_token(&resource, ":", &part);)
            count = str_to_int(part, &count) ? count : 1;
        gpus += count;
    }
    return gpus;
}

/* big|main*|mixed|1/1/0/2|4096|192|0.68|(null)| */
static bool parse_node(Arena *arena, Str line, SlurmNode *node)
{
    *node = (SlurmNode){.name = arena_str(arena, take_field(&line, '|'))};
    Str partition = take_field(&line, '|');
    node->in_default_partition = str_ends_with(partition, STR("*"));
    node->partition = arena_str(arena, take_field(&partition, '*'));
    node->state = arena_str(arena, take_field(&line, '|'));

    Str cpus = take_field(&line, '|'); /* allocated, idle, other, all */
    node->busy_cpus = leading_number(cpus);
    while (cpus.len)
        node->size.cpus = leading_number(take_field(&cpus, '/'));
    node->size.memory_mib = leading_number(take_field(&line, '|'));
    node->busy_memory_mib = leading_number(take_field(&line, '|'));
    if (!str_to_double(take_field(&line, '|'), &node->load))
        node->load = 0;
    node->size.gpus = gres_count_gpus(take_field(&line, '|'));
    return node->size.cpus > 0;
}

SlurmNodes nodes_parse(Arena *arena, Str sinfo_output)
{
    SlurmNodes nodes = {0};
    for (Str line; str_next_line(&sinfo_output, &line);) {
        SlurmNode node;
        if (parse_node(arena, line, &node))
            VEC_PUSH_IN(arena, &nodes, node);
    }
    return nodes;
}

/*
 * MaxArraySize            = 1001
 * SchedulerParameters     = bf_continue,max_array_tasks=500
 */
SlurmLimits limits_parse(Str scontrol_output)
{
    SlurmLimits limits = DEFAULT_SLURM_LIMITS;
    int64_t array_tasks = INT64_MAX;
    for (Str line; str_next_line(&scontrol_output, &line);) {
        Str name = take_field(&line, '=');
        Str value = str_trim(line);
        if (str_is(name, "MaxArraySize"))
            limits.array_size = leading_number(value);
        else if (str_is(name, "MaxJobCount"))
            limits.job_count = leading_number(value);
        else if (str_is(name, "MinJobAge"))
            limits.record_life_s = leading_number(value) ?: INT32_MAX; /* 0 is for ever */
        for (Str item; str_is(name, "SchedulerParameters") && str_next_token(&value, ",", &item);) {
            if (str_is(take_field(&item, '='), "max_array_tasks"))
                array_tasks = leading_number(item);
        }
    }
    limits.array_size = MAX(1, MIN(limits.array_size, array_tasks));
    return limits;
}

/* 10|4-19,23|PENDING||Resources|plimsoll-Ab3xYz */
bool task_record_next(Str *squeue_output, TaskRecord *record)
{
    for (Str line; str_next_line(squeue_output, &line);) {
        if (!str_to_int(take_field(&line, '|'), &record->array))
            continue;
        record->indices = take_field(&line, '|');
        record->state = take_field(&line, '|');
        record->node = take_field(&line, '|');

        /* An administrator's reason is free text, and may hold the separator. */
        size_t name_at = line.len;
        while (name_at && line.ptr[name_at - 1] != '|')
            name_at--;
        record->reason = str_slice(line, 0, name_at ? name_at - 1 : 0);
        record->name = str_trim(str_skip(line, name_at));
        return true;
    }
    return false;
}

bool task_state_is_final(Str state)
{
    static const char *const final_states[] = {"BOOT_FAIL", "CANCELLED",     "COMPLETED",
                                               "DEADLINE",  "FAILED",        "NODE_FAIL",
                                               "PREEMPTED", "OUT_OF_MEMORY", "TIMEOUT"};
    for (size_t i = 0; i < COUNT_OF(final_states); i++) {
        if (str_is(state, final_states[i]))
            return true;
    }
    return false;
}

bool index_range_next(Str *indices, IndexRange *range)
{
    Str text; /* "7", "4-19", or "1-5:2" for 1, 3 and 5 */
    if (!str_next_token(indices, ",[]", &text) || !ascii_is_digit(text.ptr[0]))
        return false;
    range->first = leading_number(take_field(&text, '-'));
    range->last = text.len ? leading_number(take_field(&text, ':')) : range->first;
    range->step = leading_number(text) ?: 1;
    return true;
}

void index_list_format(Buf *out, bool *chosen, size_t count, size_t limit_bytes)
{
    size_t start = out->len;
    for (size_t first = 0; first < count; first++) {
        chosen[first] = chosen[first] && out->len - start < limit_bytes;
        if (!chosen[first])
            continue;
        size_t last = first;
        while (last + 1 < count && chosen[last + 1])
            last++;
        buf_printf(out, "%s%zu", out->len > start ? "," : "", first);
        if (last > first)
            buf_printf(out, "-%zu", last);
        first = last;
    }
}
