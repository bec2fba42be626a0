#include "dag/options.h"

#include "sys/identity.h"
#include "sys/path.h"

/* `preset` is for a knob to which the config gives no default. */
static const struct {
    const char *name;
    int64_t preset;
} knobs[DAG_SETTING_COUNT] = {
    [DAG_MAX_JOBS] = {"DAGMAN_MAX_JOBS_SUBMITTED"},
    [DAG_MAX_IDLE] = {"DAGMAN_MAX_JOBS_IDLE"},
    [DAG_MAX_PRE] = {"DAGMAN_MAX_PRE_SCRIPTS"},
    [DAG_MAX_POST] = {"DAGMAN_MAX_POST_SCRIPTS"},
    [DAG_MAX_HOLD] = {"DAGMAN_MAX_HOLD_SCRIPTS", 20},
    [DAG_MAX_JOB_HOLDS] = {"DAGMAN_MAX_JOB_HOLDS", 100},
    [DAG_MAX_RESCUES] = {"DAGMAN_MAX_RESCUE_NUM"},
    [DAG_TOLERANCE] = {"DAGMAN_NODE_JOB_FAILURE_TOLERANCE"},
    [DAG_SUBMIT_DELAY_S] = {"DAGMAN_SUBMIT_DELAY"},
    [DAG_METRICS_VERSION] = {"DAGMAN_METRICS_FILE_VERSION", 2},
    [DAG_DEFAULT_PRIORITY] = {"DAGMAN_DEFAULT_PRIORITY"},
    [DAG_ALWAYS_RUN_POST] = {"DAGMAN_ALWAYS_RUN_POST"},
    [DAG_AUTO_RESCUE] = {"DAGMAN_AUTO_RESCUE"},
    [DAG_APPEND_VARS] = {"DAGMAN_DEFAULT_APPEND_VARS"},
    [DAG_RETRY_FIRST] = {"DAGMAN_RETRY_NODE_FIRST"},
    [DAG_DEPTH_FIRST] = {"DAGMAN_SUBMIT_DEPTH_FIRST"},
    [DAG_RESET_RETRIES] = {"DAGMAN_RESET_RETRIES_UPON_RESCUE"},
    [DAG_REMOVE_ON_FAILURE] = {"DAGMAN_REMOVE_JOB_LIST_ON_FAILURE", true},
    [DAG_ONE_JOB_EACH] = {"DAGMAN_PROHIBIT_MULTI_JOBS"},
    [DAG_NO_JOB_LOGS] = {"DAGMAN_SUPPRESS_JOB_LOGS"},
    [DAG_NO_NOTIFICATION] = {"DAGMAN_SUPPRESS_NOTIFICATION"},
    [DAG_GRAPH_METRICS] = {"DAGMAN_REPORT_GRAPH_METRICS"},
    [DAG_PREPARE_SUBDAGS] = {"DAGMAN_GENERATE_SUBDAG_SUBMITS", true},
    [DAG_DIRECT_SUBMIT] = {"DAGMAN_USE_DIRECT_SUBMIT", true},
};

/* These would change an outcome. DAGMan's others set only its pace and what it says. */
static const struct {
    const char *name;
    const char *harmless; /* the value that asks for what plimsoll does anyway */
    const char *instead;
} unhonoured[] = {
    {"DAGMAN_MUNGE_NODE_NAMES", "true", "with several files, nodes are always 0.NAME, 1.NAME"},
    {"DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS", "false", "a name cannot have a +"},
    {"DAGMAN_PUT_FAILED_JOBS_ON_HOLD", "false", "a node that fails is not run again on hold"},
    {"DAGMAN_REMOVE_NODE_JOBS", "true", "removing a DAG removes its jobs"},
    {"DAGMAN_ABORT_DUPLICATES", "true", "a DAG has one manager at a time"},
    {"DAGMAN_WRITE_PARTIAL_RESCUE", "true", "a rescue file lists only what is done"},
    {"DAGMAN_MAX_SUBMIT_ATTEMPTS", "1", "a node that cannot be submitted fails at once"},
    {"DAGMAN_CONDOR_SUBMIT_EXE", "", "the manager submits its nodes itself"},
    {"DAGMAN_CONDOR_RM_EXE", "", "the manager removes its nodes itself"},
    {"DAGMAN_RECORD_MACHINE_ATTRS", "", "a machine's attributes are not recorded"},
    {"DAGMAN_ON_EXIT_REMOVE", "", "use -append 'on_exit_remove = ...'"},
};

void dag_options_flag(DagOptions *options, DagSetting setting, int64_t value)
{
    options->flagged.of[setting] = value;
    options->is_flagged[setting] = true;
}

const char *dag_setting_knob(DagSetting setting)
{
    return knobs[setting].name;
}

static bool read_setting(const Config *config, DagSetting setting, int64_t *value, Error *err)
{
    const char *knob = knobs[setting].name;
    *value = knobs[setting].preset;
    if (setting < DAG_ALWAYS_RUN_POST)
        return config_int(config, knob, setting == DAG_DEFAULT_PRIORITY ? INT32_MIN : 0, INT32_MAX,
                          value, err);
    bool on = *value;
    bool read = config_bool(config, knob, &on, err);
    *value = on;
    return read;
}

typedef struct {
    const Config *own, *general;
} Configs;

static const Config *config_with(Configs configs, const char *knob)
{
    return config_is_set(configs.own, knob) ? configs.own : configs.general;
}

static bool read_text(Configs configs, const char *knob, Str *text, Error *err)
{
    Setting setting;
    if (!config_get(config_with(configs, knob), knob, &setting, err))
        return false;
    *text = setting.is_set ? setting.text : STR("");
    return true;
}

static bool name_unhonoured(Dag *dag, Configs configs, Error *err)
{
    for (size_t i = 0; i < COUNT_OF(unhonoured); i++) {
        const char *knob = unhonoured[i].name;
        Str value;
        if (!read_text(configs, knob, &value, err))
            return false;
        const MacroAssignment *assignment = macro_find(
            &(MacroScope){.set = config_macros(config_with(configs, knob))}, str_from(knob));
        if (assignment && value.len && !str_is(value, unhonoured[i].harmless))
            VEC_PUSH_IN(dag->arena, &dag->findings,
                        (Finding){.severity = SEVERITY_WARNING,
                                  .kind = "ignored-command",
                                  .message = arena_printf(dag->arena, "%s has no effect: %s", knob,
                                                          unhonoured[i].instead),
                                  .place = assignment->place,
                                  .length = assignment->name.len,
                                  .statement = assignment->place});
    }
    return true;
}

static bool find_in_general(void *general, Str name, Str *value)
{
    Setting setting;
    Error ignored;
    const char *knob = arena_cstr(config_macros(general)->arena, name);
    if (!config_get(general, knob, &setting, &ignored))
        return false;
    *value = setting.text;
    return value->len > 0;
}

/* The DAG's own file may refer to what the general config has. */
static const Config *load_own(Arena *arena, const char *path, const Config *general, Error *err)
{
    Config *own = config_load_files(arena, &path, 1, (ConfigOptions){0}, err);
    if (own) {
        own->macros->find_default = find_in_general;
        own->macros->default_context = arena_copy(arena, general, sizeof *general);
    }
    return own;
}

bool dag_settings_load(DagSettings *settings, const DagOptions *options, Dag *dag,
                       const Config *config, Error *err)
{
    Configs configs = {config, config};
    Str named;
    if (!read_text(configs, "DAGMAN_CONFIG_FILE", &named, err))
        return false;
    const char *path = options->config_path ?: dag->config_path ?: named.ptr;
    if (*path && !(configs.own = load_own(dag->arena, path, config, err)))
        return false;
    *settings = options->flagged;
    for (DagSetting i = 0; i < DAG_SETTING_COUNT; i++) {
        if (!options->is_flagged[i] &&
            !read_setting(config_with(configs, knobs[i].name), i, &settings->of[i], err))
            return false;
    }
    return read_text(configs, "DAGMAN_DEFAULT_NODE_LOG", &settings->nodes_log, err) &&
           read_text(configs, "DAGMAN_INSERT_SUB_FILE", &settings->insert_file, err) &&
           read_text(configs, "DAGMAN_INHERIT_ATTRS", &settings->inherited, err) &&
           read_text(configs, "DAGMAN_INHERIT_ATTRS_PREFIX", &settings->inherited_prefix, err) &&
           name_unhonoured(dag, configs, err);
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

const char *dag_nodes_log_file(Arena *arena, const DagOptions *options, const DagSettings *settings,
                               int32_t manager, Error *err)
{
    if (!settings->nodes_log.len)
        return path_absolute(arena, dag_file(arena, options, ".nodes.log"), err);
    const char *dag = dag_file(arena, options, "");
    const char *const references[][2] = {
        {"@(DAG_DIR)", *path_folder(arena, dag) ? path_folder(arena, dag) : "."},
        {"@(DAG_FILE)", path_name(arena, dag)},
        {"@(CLUSTER)", arena_printf(arena, "%d", manager)},
        {"@(OWNER)", user_name()}};
    AUTO_BUF Buf path = {0};
    for (Str rest = settings->nodes_log; rest.len;) {
        size_t i = 0;
        while (i < COUNT_OF(references) && !str_starts_with(rest, str_from(references[i][0])))
            i++;
        bool is_known = i < COUNT_OF(references);
        if (!is_known && str_starts_with(rest, STR("@("))) {
            (void)fail(err,
                       "DAGMAN_DEFAULT_NODE_LOG can refer to @(DAG_DIR), @(DAG_FILE), "
                       "@(CLUSTER) and @(OWNER), and not to %s",
                       rest.ptr);
            return NULL;
        }
        buf_add(&path, is_known ? str_from(references[i][1]) : str_slice(rest, 0, 1));
        rest = str_skip(rest, is_known ? strlen(references[i][0]) : 1);
    }
    return path_absolute(arena, arena_cstr(arena, buf_str(&path)), err);
}

const char *dag_save_file(Arena *arena, const DagOptions *options, const char *name)
{
    const char *folder = path_folder(arena, dag_file(arena, options, ""));
    return strchr(name, '/') ? name
                             : path_join(arena, path_join(arena, folder, "save_files"), name);
}
