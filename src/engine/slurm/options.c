#include "engine/slurm/options.h"

#include "base/units.h"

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
