#include "policy/slot_ad.h"

#include "classad/eval.h"
#include "classad/lines.h"

void slot_ad_add_lines(Buf *out, int64_t cpus, int64_t memory_mib)
{
    line_store_value(out, "Cpus", value_int(cpus));
    line_store_value(out, "Memory", value_int(memory_mib));
    line_store_value(out, "TotalSlotCpus", value_int(cpus));
    line_store_value(out, "TotalSlotMemory", value_int(memory_mib));
    buf_add(out, STR("DynamicSlot = true\nSlotType = \"Dynamic\"\n"));
}

Ad *slot_ad_new(Arena *arena, const Ad *machine, int64_t cpus, int64_t memory_mib)
{
    AUTO_BUF Buf lines = {0};
    slot_ad_add_lines(&lines, cpus, memory_mib);
    return ad_load(arena, buf_str(&lines), machine);
}

void slot_ad_show_job(Ad *slot, const Ad *job)
{
    const Name *const names[][2] = {
        {NAME("MemoryUsage")},
        {NAME("ResidentSetSize")},
        {NAME("ImageSize")},
        {NAME("DiskUsage")},
        {NAME("CpusUsage")},
        {NAME("JobUniverse")},
        {NAME("User"), NAME("RemoteOwner")},
        {NAME("User"), NAME("RemoteUser")},
    };
    Eval eval = {.arena = slot->arena, .my = job};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Value value = eval_attr(&eval, names[i][0]);
        if (value.type != VALUE_UNDEFINED)
            ad_put(slot, names[i][1] ?: names[i][0], value);
    }
}
