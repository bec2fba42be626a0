#include "dag/launch.h"

#include "base/words.h"
#include "client/home.h"
#include "dag/lock.h"
#include "dag/progress/rescue.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#define MANAGER_LINK "condor_dagman"

/* As in HTCondor, a DAG gets only these of its user's variables, unless it asks for more. */
#define USUAL_VARIABLES                                                                            \
    "CONDOR_CONFIG,_CONDOR_*,PLIMSOLL_*,XDG_*,PATH,PYTHONPATH,PERL*,PEGASUS_*,TZ,HOME,USER,LANG,"  \
    "LC_ALL,*SAN_OPTIONS,BEARER_TOKEN_FILE"

/* Text for a submit file, in which $ would begin a macro and, within quotes, " would end them. */
static void add_literal(Buf *out, Str text, bool in_quotes)
{
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '$')
            buf_add(out, STR("$(DOLLAR)"));
        else
            buf_add_repeated(out, text.ptr[i], in_quotes && text.ptr[i] == '"' ? 2 : 1);
    }
}

static void add_command(Buf *out, const char *name, const char *value)
{
    buf_printf(out, "%s = ", name);
    add_literal(out, str_from(value), false);
    buf_add_char(out, '\n');
}

static void add_flag(Buf *words, const char *flag, const char *value)
{
    if (!value)
        return;
    words_add_quoted(words, str_from(flag));
    words_add_quoted(words, str_from(value));
}

static void add_arguments(Buf *out, Arena *arena, const DagOptions *options, const char *program)
{
    AUTO_BUF Buf words = {0};
    for (DagSetting i = 0; i < DAG_SETTING_COUNT; i++) {
        if (options->is_flagged[i])
            add_flag(&words, MANAGER_SETTING_FLAG,
                     arena_printf(arena, "%s=%lld", dag_setting_knob(i),
                                  (long long)options->flagged.of[i]));
    }
    add_flag(&words, "-config", options->config_path);
    add_flag(&words, "-outfile_dir", options->run_log_folder);
    add_flag(&words, "-batch-name", options->batch_name);
    add_flag(&words, "-batch-id", options->batch_id);
    add_flag(&words, "-load_save", options->save_file);
    if (options->rescue_from)
        add_flag(&words, "-dorescuefrom", arena_printf(arena, "%d", options->rescue_from));
    if (options->priority)
        add_flag(&words, "-priority", arena_printf(arena, "%d", options->priority));
    if (options->files.use_dag_dir)
        words_add_quoted(&words, STR("-usedagdir"));
    if (options->force)
        words_add_quoted(&words, STR("-force"));
    words_add_quoted(&words, STR("--"));
    VEC_EACH(path, &options->files.paths)
        words_add_quoted(&words, *path);
    bool is_link = strcmp(path_name(arena, program), MANAGER_LINK) == 0;
    buf_printf(out, "arguments = \"%s" MANAGER_ID_FLAG " $(Cluster) ",
               is_link ? "" : MANAGER_COMMAND " ");
    add_literal(out, buf_str(&words), true);
    buf_add(out, STR("\"\n"));
}

static void add_lists(Buf *out, const StrVec *lists)
{
    VEC_EACH(list, lists)
        buf_printf(out, "," STR_FMT, STR_ARG(*list));
}

/* Each list is in any of the forms of a submit file's `environment`. `out` is within its quotes. */
static void add_variables(Buf *out, const StrVec *lists)
{
    VEC_EACH(each, lists) {
        Str list = str_trim(*each), variable;
        bool is_quoted = list.len > 1 && list.ptr[0] == '"' && str_ends_with(list, STR("\""));
        const char *separators = str_starts_with(list, STR("|")) ? "|" : ENV_SEPARATORS;
        AUTO_BUF Buf words = {0};
        while (!is_quoted && str_next_token(&list, separators, &variable)) {
            if (str_trim(variable).len)
                words_add_quoted(&words, str_trim(variable));
        }
        buf_add_char(out, ' ');
        add_literal(out, is_quoted ? str_slice(list, 1, list.len - 1) : buf_str(&words),
                    !is_quoted);
    }
}

/* The pool and the config are named in full, since a sub-DAG's manager runs in another folder. */
static bool add_environment(Buf *out, const Dag *dag, const DagOptions *options,
                            const Config *config, Error *err)
{
    Arena *arena = dag->arena;
    StrVec sites = {0};
    const char *home = home_find(arena, err), *config_path = getenv("CONDOR_CONFIG");
    if (!home || !config_list(config, "DAGMAN_MANAGER_JOB_APPEND_GETENV", &sites, err))
        return false;
    bool imports_all = options->import_env || (sites.count == 1 && str_is(sites.items[0], "true"));
    buf_printf(out, "getenv = %s", imports_all ? "*" : USUAL_VARIABLES);
    add_lists(out, &sites);
    add_lists(out, &dag->env_get);
    add_lists(out, &options->env_get);

    AUTO_BUF Buf words = {0};
    words_add_quoted(&words, str_from(arena_printf(arena, "PLIMSOLL_HOME=%s", home)));
    config_path = config_path && access(config_path, F_OK) == 0
                      ? path_absolute(arena, config_path, err)
                      : NULL;
    if (config_path)
        words_add_quoted(&words, str_from(arena_printf(arena, "CONDOR_CONFIG=%s", config_path)));
    buf_add(out, STR("\nenvironment = \""));
    add_literal(out, buf_str(&words), true);
    add_variables(out, &dag->env_set);
    add_variables(out, &options->env_set);
    buf_add(out, STR("\"\n"));
    return true;
}

static void add_labels(Buf *out, Arena *arena, const DagOptions *options)
{
    buf_add(out, STR("batch_name = "));
    add_literal(out,
                str_from(options->batch_name ? options->batch_name
                                             : path_name(arena, dag_file(arena, options, ""))),
                false);
    buf_printf(out, "%s\nbatch_id = %s\n", options->batch_name ? "" : "+$(Cluster)",
               options->batch_id ? options->batch_id : "$(Cluster).0");
}

/*
 * The program by the name under which it was installed: an upgrade may point that name at another
 * file, and delete this one. For a moment there may be nothing there. Those who call it by
 * HTCondor's names look for HTCondor's name in the queue.
 */
static const char *find_program(Arena *arena, const DagOptions *options, Error *err)
{
    if (options->program && access(options->program, X_OK) != 0) {
        error_set(err, NO_ORIGIN, EAGAIN, "cannot run %s: %s", options->program, strerror(errno));
        return NULL;
    }
    if (options->program)
        return options->program;
    const char *called = (const char *)getauxval(AT_EXECFN); /* NOLINT(performance-no-int-to-ptr) */
    bool is_link = str_starts_with(str_from(path_name(arena, called)), STR("condor_"));
    const char *named =
        path_join(arena, path_folder(arena, called), is_link ? MANAGER_LINK : "plimsoll");
    return path_is_same_file(named, SPAWN_SELF) ? path_absolute(arena, named, err)
                                                : path_of_self(arena, err);
}

static bool write_submit_file(const Launch *launch, const DagOptions *options,
                              const DagSettings *settings, const Config *config, Error *err)
{
    Arena *arena = launch->dag.arena;
    const char *program = find_program(arena, options, err);
    if (!program)
        return false;
    AUTO_BUF Buf out = {0};
    buf_add(&out, STR("# The job that manages this DAG. plimsoll submit-dag writes this file anew "
                      "each time.\n"
                      "universe = scheduler\n"
                      "transfer_executable = false\n"));
    add_command(&out, "executable", program);
    add_arguments(&out, arena, options, program);
    if (!add_environment(&out, &launch->dag, options, config, err))
        return false;
    add_command(&out, "output", dag_file(arena, options, ".lib.out"));
    add_command(&out, "error", dag_file(arena, options, ".lib.err"));
    add_command(&out, "log", dag_file(arena, options, ".dagman.log"));
    add_labels(&out, arena, options);
    buf_add(
        &out,
        STR("remove_kill_sig = SIGUSR1\n"
            "+OtherJobRemoveRequirements = \"DAGManJobId =?= $(Cluster)\"\n"
            "# A manager that is killed runs again, and recovers; one that crashes would crash "
            "again.\n"
            "on_exit_remove = ExitBySignal =!= true || member(ExitSignal, {4, 6, 7, 8, 11})\n"));
    VEC_EACH(attribute, &launch->dag.attributes)
        buf_printf(&out, "+" STR_FMT "\n", STR_ARG(*attribute));
    Str inserted = STR("");
    if (settings->insert_file.len &&
        !file_read(arena, settings->insert_file.ptr, INSERTED_MAX_BYTES, &inserted, err))
        return fail_context(err, NO_ORIGIN, "DAGMAN_INSERT_SUB_FILE");
    buf_printf(&out, STR_FMT "%s", STR_ARG(str_skip_bom(inserted)), inserted.len ? "\n" : "");
    VEC_EACH(line, &options->submit_lines)
        buf_printf(&out, STR_FMT "\n", STR_ARG(*line));
    buf_add(&out, STR("queue\n"));
    return file_replace(launch->submit_file, buf_str(&out), 0666, FILE_ATOMIC, err);
}

/* Deals with what an earlier run left. */
static bool make_way(Launch *launch, const DagOptions *options, const DagSettings *settings,
                     StoreReader *store, Error *err)
{
    Arena *arena = launch->dag.arena;
    int32_t holder;
    if (!lock_read(options, store, 0, &holder, err))
        return false;
    const char *named = rescue_file(arena, options, options->rescue_from);
    if (options->rescue_from && access(named, R_OK) != 0)
        return fail_errno(err, "cannot read %s", named);
    if (options->force || options->rescue_from || options->save_file) {
        if (!lock_remove(options, err) ||
            !rescue_set_aside(options, settings, options->rescue_from, err))
            return false;
    }
    launch->rescue = rescue_chosen(options, settings);
    if (!options->force && !options->update && !launch->rescue && !options->save_file && !holder &&
        access(launch->submit_file, F_OK) == 0)
        return fail(
            err, "%s already exists, so this DAG has been submitted before; -force runs it again",
            launch->submit_file);

    if (unlink(dag_file(arena, options, ".halt")) != 0 && errno != ENOENT)
        return fail_errno(err, "cannot remove %s", dag_file(arena, options, ".halt"));

    /* Programs look for the manager's id at the top of its log. */
    if (truncate(dag_file(arena, options, ".dagman.log"), 0) != 0 && errno != ENOENT)
        return fail_errno(err, "cannot empty %s", dag_file(arena, options, ".dagman.log"));
    return true;
}

bool dag_prepare(Launch *launch, Arena *arena, const DagOptions *options, const Config *config,
                 StoreReader *store, Error *err)
{
    DagSettings *settings = &launch->settings;
    launch->submit_file = dag_file(arena, options, ".condor.sub");
    return dag_read(&launch->dag, arena, &options->files, err) &&
           dag_settings_load(settings, options, &launch->dag, config, err) &&
           dag_nodes_log_file(arena, options, settings, 0, err) &&
           (!options->save_file ||
            dag_read_rescue(&launch->dag, dag_save_file(arena, options, options->save_file),
                            err)) &&
           make_way(launch, options, settings, store, err) &&
           (!launch->rescue ||
            dag_read_rescue(&launch->dag, rescue_file(arena, options, launch->rescue), err)) &&
           write_submit_file(launch, options, settings, config, err);
}
