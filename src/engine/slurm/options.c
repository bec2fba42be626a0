#include "engine/slurm/options.h"

#include "base/units.h"
#include "engine/slurm/cluster.h"

enum { MOST_JOBS = 100000, LONGEST_S = 86400, LONGEST_WORKER_S = 365 * 86400 };

static bool load_text(const Config *config, const char *knob, Arena *arena, const char **text,
                      Error *err)
{
    Setting setting;
    if (!config_get(config, knob, &setting, err))
        return false;
    *text = arena_cstr(arena, setting.text);
    return true;
}

static bool load_arguments(const Config *config, const char *knob, Arena *arena,
                           UserArguments *arguments, Error *err)
{
    Setting setting;
    return config_get(config, knob, &setting, err) &&
           (user_arguments_add(arguments, arena, setting.text, err) ||
            fail_context(err, setting.origin, "%s", knob));
}

static bool load_memory_option(const Config *config, MemoryOption *option, Error *err)
{
    static const char *const choices[] = {"mem", "mem-per-cpu", "none", NULL};
    int choice;
    if (!config_choice(config, "PLIMSOLL_SLURM_MEMORY_OPTION", choices, &choice, err))
        return false;
    *option = (MemoryOption)choice;
    return true;
}

/* Such as 2 or a100:2. */
static int64_t gpus_in_arguments(const UserArguments *arguments, Arena *arena)
{
    return gres_count_gpus(str_from(arguments->gpus ? arena_printf(arena, "gpu:%s", arguments->gpus)
                                                    : arguments->gres));
}

static bool load_workers(SlurmOptions *options, Arena *arena, const Config *config, Error *err)
{
    NodeSize *size = &options->worker;
    int64_t grow_wait_s = -1;
    size->gpus = gpus_in_arguments(&options->arguments, arena);
    if (!config_int(config, "PLIMSOLL_SLURM_WORKER_CPUS", 0, INT16_MAX, &size->cpus, err) ||
        !config_size(config, "PLIMSOLL_SLURM_WORKER_MEMORY", MIB, &size->memory_mib, err) ||
        !config_int(config, "PLIMSOLL_SLURM_WORKER_GPUS", 0, INT16_MAX, &size->gpus, err) ||
        !config_int(config, "PLIMSOLL_SLURM_WORKER_TIME", 0, LONGEST_WORKER_S,
                    &options->worker_time_s, err) ||
        !config_int(config, "PLIMSOLL_SLURM_WORKER_IDLE", 0, LONGEST_S, &options->worker_idle_s,
                    err) ||
        !config_int(config, "PLIMSOLL_SLURM_MAX_WORKERS", 0, MOST_JOBS, &options->max_workers,
                    err) ||
        !config_bool(config, "GROW_IN_PLACE", &options->grows_in_place, err) ||
        !config_int(config, "PLIMSOLL_GROW_WAIT", 0, INT32_MAX, &grow_wait_s, err) ||
        !load_text(config_for_subsystem(config, "STARTD"), "MODIFY_REQUEST_EXPR_REQUESTMEMORY",
                   arena, &options->memory_rounding, err))
        return false;
    options->grow_wait_ms = grow_wait_s < 0 ? 0 : MAX(grow_wait_s * 1000, 1);
    if (!size->cpus != !size->memory_mib)
        return fail(err, "workers need both PLIMSOLL_SLURM_WORKER_CPUS and "
                         "PLIMSOLL_SLURM_WORKER_MEMORY");
    if (size->memory_mib >= INT32_MAX)
        return fail(err, "PLIMSOLL_SLURM_WORKER_MEMORY is more than any node has");
    if (!size->cpus || !options->max_workers)
        *size = (NodeSize){0};
    return true;
}

bool slurm_options_load(SlurmOptions *options, Arena *arena, const Config *config, Str machine_ad,
                        Error *err)
{
    AUTO_BUF Buf settings = {0};
    if (!settings_encode(&settings, config, machine_ad, err))
        return false;
    *options = (SlurmOptions){.encoded_settings = arena_str(arena, buf_str(&settings))};
    return settings_decode(&options->settings, arena, options->encoded_settings, err) &&
           load_text(config, "PLIMSOLL_SLURM_PARTITION", arena, &options->partition, err) &&
           load_text(config, "PLIMSOLL_SLURM_ACCOUNT", arena, &options->account, err) &&
           load_text(config, "PLIMSOLL_SLURM_QOS", arena, &options->qos, err) &&
           load_arguments(config, "PLIMSOLL_SLURM_ARGS", arena, &options->arguments, err) &&
           load_workers(options, arena, config, err) &&
           load_memory_option(config, &options->memory_option, err) &&
           config_int(config, "PLIMSOLL_SLURM_MAX_JOBS", 1, MOST_JOBS, &options->max_jobs, err) &&
           config_int(config, "PLIMSOLL_SLURM_POLL_INTERVAL", 1, LONGEST_S,
                      &options->poll_interval_s, err) &&
           config_int(config, "PLIMSOLL_SLURM_PACK_TIME", 0, LONGEST_S, &options->pack_time_s,
                      err) &&
           config_int(config, "PLIMSOLL_SLURM_RESULT_WAIT", 0, LONGEST_S, &options->result_wait_s,
                      err) &&
           config_size(config, "PLIMSOLL_SLURM_MEMORY_MARGIN", MIB, &options->memory_margin_mib,
                       err);
}
