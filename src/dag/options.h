/* How a DAG is to be run: what the command line says, over its CONFIG file, over the config. */
#pragma once

#include "config/config.h"
#include "dag/dag.h"

typedef enum {
    DAG_MAX_JOBS, /* for each of these six, 0 is no limit */
    DAG_MAX_IDLE,
    DAG_MAX_PRE,
    DAG_MAX_POST,
    DAG_MAX_HOLD,
    DAG_MAX_JOB_HOLDS,
    DAG_MAX_RESCUES,
    DAG_TOLERANCE,
    DAG_SUBMIT_DELAY_S,
    DAG_METRICS_VERSION,
    DAG_DEFAULT_PRIORITY,
    DAG_ALWAYS_RUN_POST, /* these are 0 or 1 */
    DAG_AUTO_RESCUE,
    DAG_APPEND_VARS,
    DAG_RETRY_FIRST,
    DAG_DEPTH_FIRST,
    DAG_RESET_RETRIES,
    DAG_REMOVE_ON_FAILURE,
    DAG_ONE_JOB_EACH,
    DAG_NO_JOB_LOGS,
    DAG_NO_NOTIFICATION,
    DAG_GRAPH_METRICS,
    DAG_PREPARE_SUBDAGS,
    DAG_DIRECT_SUBMIT,
    DAG_SETTING_COUNT,
} DagSetting;

typedef struct {
    int64_t of[DAG_SETTING_COUNT];
    Str nodes_log;   /* with its @(NAME) references; each Str ends in NUL, and may be empty */
    Str insert_file; /* lines for the manager's submit file */
    Str inherited, inherited_prefix; /* the manager's attributes that its nodes get */
} DagSettings;

/* Zeroed, but for the files, they are the defaults. */
typedef struct {
    DagFiles files;
    DagSettings flagged;
    bool is_flagged[DAG_SETTING_COUNT];
    const char *config_path;
    const char *run_log_folder;
    const char *batch_name, *batch_id;
    const char *save_file; /* to start from; or NULL */
    int rescue_from;       /* or 0 for the newest */
    bool force;            /* start afresh, setting earlier rescue files aside; sub-DAGs too */
    int priority;          /* added to each node's */

    /* These only shape the manager's own job. */
    const char *program; /* the file that it runs, if that is not this program's */
    bool update;         /* the files of an earlier run are no obstacle */
    bool import_env;
    StrVec env_get, env_set; /* as in Dag */
    StrVec submit_lines;
} DagOptions;

void dag_options_flag(DagOptions *options, DagSetting setting, int64_t value);

/* "DAGMAN_MAX_JOBS_IDLE". */
const char *dag_setting_knob(DagSetting setting);

/* The DAG's findings gain a warning for each knob that is set and not honoured. */
bool dag_settings_load(DagSettings *settings, const DagOptions *options, Dag *dag,
                       const Config *config, Error *err);

/* One of the files that are named after the first DAG file: ".dagman.log". */
const char *dag_file(Arena *arena, const DagOptions *options, const char *suffix);

/* The manager's account of the run, FILE.dagman.out. */
const char *dag_run_log_file(Arena *arena, const DagOptions *options);

/* FILE.nodes.log, or what DAGMAN_DEFAULT_NODE_LOG makes of it for that manager. It is absolute. */
const char *dag_nodes_log_file(Arena *arena, const DagOptions *options, const DagSettings *settings,
                               int32_t manager, Error *err);

/* A save file with no folder in its name is in save_files, beside the DAG. */
const char *dag_save_file(Arena *arena, const DagOptions *options, const char *name);
