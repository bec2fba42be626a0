/* How a DAG is to be run: what the command line says, over its CONFIG file, over the config. */
#pragma once

#include "config/config.h"
#include "dag/dag.h"

typedef enum {
    DAG_MAX_JOBS, /* for each of these four, 0 is no limit */
    DAG_MAX_IDLE,
    DAG_MAX_PRE,
    DAG_MAX_POST,
    DAG_MAX_RESCUES,
    DAG_ALWAYS_RUN_POST, /* these are 0 or 1 */
    DAG_AUTO_RESCUE,
    DAG_APPEND_VARS,
    DAG_RETRY_FIRST,
    DAG_DEPTH_FIRST,
    DAG_RESET_RETRIES,
    DAG_SETTING_COUNT,
} DagSetting;

typedef struct {
    int64_t of[DAG_SETTING_COUNT];
} DagSettings;

/* Zeroed, but for the files, they are the defaults. */
typedef struct {
    DagFiles files;
    DagSettings flagged;
    bool is_flagged[DAG_SETTING_COUNT];
    const char *config_path;
    const char *run_log_folder;
    const char *batch_name, *batch_id;
    int rescue_from; /* or 0 for the newest */
    int priority;    /* added to each node's */

    /* These only shape the manager's own job. */
    const char *program; /* the file that it runs, if that is not this program's */
    bool force;          /* start afresh, setting earlier rescue files aside */
    bool update;         /* the files of an earlier run are no obstacle */
    bool import_env;
    StrVec env_get, env_set; /* as in Dag */
    StrVec submit_lines;
} DagOptions;

void dag_options_flag(DagOptions *options, DagSetting setting, int64_t value);

/* "DAGMAN_MAX_JOBS_IDLE". */
const char *dag_setting_knob(DagSetting setting);

bool dag_settings_load(DagSettings *settings, const DagOptions *options, const Dag *dag,
                       const Config *config, Error *err);

/* One of the files that are named after the first DAG file: ".dagman.log". */
const char *dag_file(Arena *arena, const DagOptions *options, const char *suffix);

/* The manager's account of the run, FILE.dagman.out. */
const char *dag_run_log_file(Arena *arena, const DagOptions *options);
