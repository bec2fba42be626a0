#include "policy/slot_ad.h"

#include "classad/eval.h"

Ad *slot_ad_new(Arena *arena, const Ad *machine, int64_t cpus, int64_t memory_mib)
{
    Ad *slot = ad_new(arena, machine);
    ad_reserve(slot, 6);
    ad_put(slot, NAME("Cpus"), value_int(cpus));
    ad_put(slot, NAME("Memory"), value_int(memory_mib));
    ad_put(slot, NAME("TotalSlotCpus"), value_int(cpus));
    ad_put(slot, NAME("TotalSlotMemory"), value_int(memory_mib));
    ad_put(slot, NAME("DynamicSlot"), value_bool(true));
    ad_put(slot, NAME("SlotType"), value_string(STR("Dynamic")));
    return slot;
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
