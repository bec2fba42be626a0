#include "base/map.h"
#include "classad/lines.h"
#include "engine/slurm/call.h"
#include "engine/slurm/cluster.h"

enum { SINFO_TIMEOUT_MS = 60000 };

/* The nearest of a startd's states. A suffix on Slurm's marks a node as silent, asleep or so on. */
static const char *slot_state(const SlurmNode *node)
{
    static const char *const usable[] = {"idle", "mixed", "allocated", "completing", "planned"};
    if (str_starts_with(node->state, STR("drain")))
        return "Drained";
    for (size_t i = 0; i < COUNT_OF(usable); i++) {
        if (str_starts_with(node->state, str_from(usable[i])) &&
            !str_ends_with(node->state, STR("*")))
            return node->busy_cpus ? "Claimed" : "Unclaimed";
    }
    return "Owner";
}

static Ad *node_ad(Arena *arena, const SlurmNode *node, const Ad *platform)
{
    Ad *ad = ad_new(arena, platform);
    ad_set_string(ad, "Name", arena_printf(arena, "slot1@%s", node->name.ptr));
    ad_set_str(ad, "Machine", node->name);
    ad_set_string(ad, "State", slot_state(node));
    ad_set_string(ad, "Activity", node->busy_cpus ? "Busy" : "Idle");
    ad_set_real(ad, "LoadAvg", node->load);
    ad_set_int(ad, "Cpus", node->size.cpus);
    ad_set_int(ad, "TotalSlotCpus", node->size.cpus);
    ad_set_int(ad, "TotalSlotMemory", node->size.memory_mib);
    ad_set_int(ad, "Memory", node->size.memory_mib);
    ad_set_int(ad, "GPUs", node->size.gpus);
    ad_set_int(ad, "TotalCpus", node->size.cpus);
    ad_set_int(ad, "TotalMemory", node->size.memory_mib);
    ad_set_int(ad, "SlurmAllocatedCpus", node->busy_cpus);
    ad_set_int(ad, "SlurmAllocatedMemory", node->busy_memory_mib);
    ad_set_str(ad, "SlurmState", node->state);
    ad_set_str(ad, "SlurmPartitions", node->partition);
    return ad;
}

/* sinfo does not say, but a node can run our jobs only if it can run this very program. */
static const Ad *platform_ad(Arena *arena, Error *err)
{
    Setting arch;
    const Config *defaults = config_load_text(arena, "defaults", STR(""), (ConfigOptions){0}, err);
    if (!defaults || !config_get(defaults, "ARCH", &arch, err))
        return NULL;
    Ad *ad = ad_new(arena, NULL);
    ad_set_string(ad, "MyType", "Machine");
    ad_set_string(ad, "OpSys", "LINUX");
    ad_set_str(ad, "Arch", arch.text);
    return ad;
}

bool engine_slurm_nodes(Buf *ads, Error *err)
{
    AUTO_BUF Buf output = {0};
    if (!call_and_wait(sinfo_command, SINFO_TIMEOUT_MS, &output, err))
        return false;

    AUTO_ARENA Arena arena = {0};
    const Ad *platform = platform_ad(&arena, err);
    if (!platform)
        return false;
    SlurmNodes nodes = nodes_parse(&arena, buf_str(&output));
    Map by_name = {.arena = &arena};
    VEC(Ad *) in_order = {0};
    VEC_EACH(node, &nodes) {
        Ad *ad = map_get(&by_name, node->name);
        if (ad) {
            const char *others = ad_get_string(ad, "SlurmPartitions", "");
            ad_set_string(ad, "SlurmPartitions",
                          arena_printf(&arena, "%s,%s", others, node->partition.ptr));
            continue;
        }
        ad = node_ad(&arena, node, platform);
        map_put(&by_name, node->name, ad);
        VEC_PUSH_IN(&arena, &in_order, ad);
    }
    VEC_EACH(ad, &in_order) {
        ad_store_merged(ads, *ad);
        buf_add_char(ads, '\n');
    }
    return true;
}
