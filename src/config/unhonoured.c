#include "config/unhonoured.h"

#include "config/knobs.h"

#define ONE_SLOT "the pool has one partitionable slot"
#define AS_MANY_AS_FIT "as many jobs run as fit; see NUM_CPUS and concurrency_limits"
#define NO_HOOKS "nothing is run before, around or after a job"
#define OWN_IMAGE "only a job that names an image runs in a container"

/* clang-format off */
static const struct {
    const char *pattern, *instead;
    const char *harmless; /* a value that asks for what is done anyway */
} unhonoured[] = {
    {"NUM_SLOTS", ONE_SLOT, "1"},
    {"NUM_SLOTS_TYPE_*", ONE_SLOT, "1"},
    {"SLOT_TYPE_*_PARTITIONABLE", ONE_SLOT, "true"},
    {"SLOT_TYPE_*", ONE_SLOT, "100%"},
    {"MACHINE_RESOURCE_INVENTORY_*", "give a count or a list in MACHINE_RESOURCE_NAME"},
    {"STARTD_CRON_JOBLIST", "the slot's ad has only what the config gives it"},
    {"ASSIGN_CPU_AFFINITY", "jobs are not tied to CPUs", "false"},
    {"ENFORCE_CPU_AFFINITY", "jobs are not tied to CPUs", "false"},
    {"MAX_JOBS_RUNNING", AS_MANY_AS_FIT},
    {"MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER", "use START_SCHEDULER_UNIVERSE"},
    {"START_VANILLA_UNIVERSE", "use START", "true"},
    {"JOB_START_DELAY", "there is no pause between starts", "0"},
    {"MAX_JOBS_SUBMITTED", "use MAX_JOBS_PER_OWNER"},
    {"IMMUTABLE_JOB_ATTRS", "you may edit any attribute that is not the pool's"},
    {"PROTECTED_JOB_ATTRS", "you may edit any attribute that is not the pool's"},
    {"SYSTEM_ON_VACATE_COOL_DOWN", "an evicted job may start again at once", "0"},
    {"USER_JOB_WRAPPER", NO_HOOKS},
    {"*_HOOK_PREPARE_JOB", NO_HOOKS},
    {"*_HOOK_JOB_EXIT", NO_HOOKS},
    {"JOB_INHERITS_STARTER_ENVIRONMENT", "use STARTER_JOB_ENVIRONMENT or getenv", "false"},
    {"STARTER_RLIMIT_AS", "a job has its submitter's limits"},
    {"MOUNT_UNDER_SCRATCH", "outside a container, a job sees the machine's folders"},
    {"SINGULARITY_JOB", OWN_IMAGE, "false"},
    {"SINGULARITY_IMAGE_EXPR", OWN_IMAGE, "SingularityImage"},
    {"DOCKER_VOLUMES", "use SINGULARITY_BIND_EXPR"},
    {"MAX_TRANSFER_INPUT_MB", "transfers have no limit", "-1"},
    {"MAX_TRANSFER_OUTPUT_MB", "transfers have no limit", "-1"},
    {"PER_JOB_HISTORY_DIR", "use plimsoll history -long"},
    {"EVENT_LOG_MAX_SIZE", "the log is never rotated", "0"},
    {"MAX_EVENT_LOG", "the log is never rotated", "0"},
};
/* clang-format on */

static void name_if_unhonoured(const Config *config, Str knob, Buf *lines)
{
    size_t row = 0;
    while (row < COUNT_OF(unhonoured) && !knob_pattern_covers(unhonoured[row].pattern, knob))
        row++;
    Setting setting;
    Error ignored;
    if (row == COUNT_OF(unhonoured) || !config_get(config, knob.ptr, &setting, &ignored) ||
        !setting.text.len || str_is(setting.text, unhonoured[row].harmless ?: ""))
        return;
    origin_format(lines, setting.origin);
    buf_printf(lines, ": warning: %s has no effect: %s\n", knob.ptr, unhonoured[row].instead);
}

void config_name_unhonoured(const Config *config, Buf *lines)
{
    StrVec knobs = config_names(config, "");
    VEC_EACH(knob, &knobs)
        name_if_unhonoured(config, *knob, lines);
}
