#include "check/model/habits.h"

#include "base/alloc.h"

/* clang-format off */
static const struct {
    Habit habit;
    const char *written; /* parted by blanks */
    const char *meant;
} habits[] = {
    /* From Python, SQL and spreadsheets. */
    {HABIT_FUNCTION, "isDefined defined exists", "!isUndefined"},
    {HABIT_FUNCTION, "isNull", "isUndefined"},
    {HABIT_FUNCTION, "now currentTime", "time"},
    {HABIT_FUNCTION, "if ifElse", "ifThenElse"},
    {HABIT_FUNCTION, "concat", "strcat"},
    {HABIT_FUNCTION, "length len", "size"},
    {HABIT_FUNCTION, "float", "real"},
    {HABIT_FUNCTION, "str", "string"},
    /* The words of condor_q's headings and of the event log. */
    {HABIT_ATTRIBUTE, "MemoryUsed UsedMemory", "MemoryUsage"},
    {HABIT_ATTRIBUTE, "RSS", "ResidentSetSize"},
    {HABIT_ATTRIBUTE, "DiskUsed", "DiskUsage"},
    {HABIT_ATTRIBUTE, "Status", "JobStatus"},
    {HABIT_ATTRIBUTE, "Time Now", "time()"},
    {HABIT_ATTRIBUTE, "JobStartTime", "JobStartDate"},
    {HABIT_ATTRIBUTE, "JobCurrentStartTime", "JobCurrentStartDate"},
    {HABIT_ATTRIBUTE, "ReturnValue", "ExitCode"},
    {HABIT_ATTRIBUTE, "HoldSubCode", "HoldReasonSubCode"},
    /* A startd's rule, moved to the schedd or to a submit file. */
    {HABIT_SLOT_ATTRIBUTE, "Memory", "MemoryProvisioned"},
    {HABIT_SLOT_ATTRIBUTE, "Disk", "DiskProvisioned"},
    {HABIT_SLOT_ATTRIBUTE, "Cpus", "CpusProvisioned"},
    {HABIT_SLOT_ATTRIBUTE, "JobStart", "JobCurrentStartDate"},
    {HABIT_SLOT_ATTRIBUTE, "TotalJobRunTime", "(time() - JobCurrentStartDate)"},
    {HABIT_SLOT_ATTRIBUTE, "EnteredCurrentActivity EnteredCurrentState", "EnteredCurrentStatus"},
    {HABIT_SLOT_ATTRIBUTE, "RemoteOwner", "Owner"},
    {HABIT_SLOT_ATTRIBUTE, "Machine", "RemoteHost"},
    /* The words of other batch systems, and the singulars that condor_submit itself points out. */
    {HABIT_COMMAND, "request_ram", "request_memory"},
    {HABIT_COMMAND, "request_cores request_cpu", "request_cpus"},
    {HABIT_COMMAND, "request_gpu", "request_gpus"},
    {HABIT_COMMAND, "retry retries num_retries", "max_retries"},
    /* Against these, `is` works by luck if absence is meant, and the other way round if not. */
    {HABIT_NO_VALUE, "null nil none", "absent"},
    {HABIT_NO_VALUE, "defined", "present"},
    /* Other programs' configs take these, and so does HTCondor's `if`. */
    {HABIT_TRUTH, "yes on enabled", "true"},
    {HABIT_TRUTH, "no off disabled", "false"},
    /* Many knobs do end so, which makes the rest easy to misremember. */
    {HABIT_KNOB_SUFFIX, "SCRIPT PATH FILE PROGRAM EXPR EXPRESSION ENABLED", ""},
    /* Accelerators are named after the CPU and the GPU. */
    {HABIT_RESOURCE, "TPUs NPUs IPUs DPUs XPUs VPUs QPUs", ""},
    {HABIT_LATER_FUNCTION, "log splitSinful", ""},
};
/* clang-format on */

const char *habit_meaning(Habit habit, Str written)
{
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        if (habits[i].habit == habit && str_is_among(written, habits[i].written))
            return habits[i].meant;
    }
    return NULL;
}
