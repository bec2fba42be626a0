#include "dag/options.h"

#include "sys/path.h"

static const char *const knobs[DAG_SETTING_COUNT] = {
    [DAG_MAX_JOBS] = "DAGMAN_MAX_JOBS_SUBMITTED",
    [DAG_MAX_IDLE] = "DAGMAN_MAX_JOBS_IDLE",
    [DAG_MAX_PRE] = "DAGMAN_MAX_PRE_SCRIPTS",
    [DAG_MAX_POST] = "DAGMAN_MAX_POST_SCRIPTS",
    [DAG_MAX_RESCUES] = "DAGMAN_MAX_RESCUE_NUM",
    [DAG_ALWAYS_RUN_POST] = "DAGMAN_ALWAYS_RUN_POST",
    [DAG_AUTO_RESCUE] = "DAGMAN_AUTO_RESCUE",
    [DAG_APPEND_VARS] = "DAGMAN_DEFAULT_APPEND_VARS",
    [DAG_RETRY_FIRST] = "DAGMAN_RETRY_NODE_FIRST",
    [DAG_DEPTH_FIRST] = "DAGMAN_SUBMIT_DEPTH_FIRST",
    [DAG_RESET_RETRIES] = "DAGMAN_RESET_RETRIES_UPON_RESCUE",
};

void dag_options_flag(DagOptions *options, DagSetting setting, int64_t value)
{
    options->flagged.of[setting] = value;
    options->is_flagged[setting] = true;
}

const char *dag_setting_knob(DagSetting setting)
{
    return knobs[setting];
}

static bool read_setting(const Config *config, DagSetting setting, int64_t *value, Error *err)
{
    if (setting < DAG_ALWAYS_RUN_POST)
        return config_int(config, knobs[setting], 0, INT32_MAX, value, err);
    bool on = false;
    bool read = config_bool(config, knobs[setting], &on, err);
    *value = on;
    return read;
}

bool dag_settings_load(DagSettings *settings, const DagOptions *options, const Dag *dag,
                       const Config *config, Error *err)
{
    const char *path = options->config_path ? options->config_path : dag->config_path;
    const Config *own =
        path ? config_load_files(dag->arena, &path, 1, (ConfigOptions){0}, err) : config;
    if (!own)
        return false;
    *settings = options->flagged;
    for (DagSetting i = 0; i < DAG_SETTING_COUNT; i++) {
        if (!options->is_flagged[i] &&
            !read_setting(config_is_set(own, knobs[i]) ? own : config, i, &settings->of[i], err))
            return false;
    }
    return true;
}

const char *dag_file(Arena *arena, const DagOptions *options, const char *suffix)
{
    return arena_printf(arena, "%s%s", options->files.paths.items[0].ptr, suffix);
}

const char *dag_run_log_file(Arena *arena, const DagOptions *options)
{
    const char *path = dag_file(arena, options, ".dagman.out");
    return options->run_log_folder
               ? path_join(arena, options->run_log_folder, path_name(arena, path))
               : path;
}
