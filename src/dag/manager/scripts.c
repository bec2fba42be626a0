/* PRE, POST and HOLD scripts: children of the manager, each in a session of its own. */
#include "dag/manager/run.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

enum { CANNOT_RUN_CODE = 127 };

static int compare_ints(const void *a, const void *b)
{
    int left = *(const int *)a, right = *(const int *)b;
    return (left > right) - (left < right);
}

static bool has_exit_code(const Proc *proc)
{
    return proc->state == PROC_ENDED && proc->value != RETURN_REMOVED;
}

/* In the order of the jobs: "0,,3", where the second was removed. */
static const char *exit_code_list(Arena *arena, const NodeState *state)
{
    AUTO_BUF Buf text = {0};
    for (int32_t i = 0; i < state->job_count; i++) {
        buf_add_cstr(&text, i ? "," : "");
        if (has_exit_code(&state->procs.items[i]))
            buf_add_int(&text, state->procs.items[i].value);
    }
    return arena_cstr(arena, buf_str(&text));
}

/* "0,3", or with their counts "0:9,3:1". */
static const char *exit_codes(Arena *arena, const NodeState *state, bool counted)
{
    VEC(int) codes = {0};
    for (int32_t i = 0; i < state->job_count; i++) {
        if (has_exit_code(&state->procs.items[i]))
            VEC_PUSH_IN(arena, &codes, state->procs.items[i].value);
    }
    VEC_SORT(&codes, compare_ints);
    AUTO_BUF Buf text = {0};
    for (size_t first = 0, end = 0; first < codes.count; first = end) {
        while (end < codes.count && codes.items[end] == codes.items[first])
            end++;
        buf_printf(&text, "%s%d", first ? "," : "", codes.items[first]);
        if (counted)
            buf_printf(&text, ":%zu", end - first);
    }
    return arena_cstr(arena, buf_str(&text));
}

static const char *jobs_macro(Arena *arena, const Node *node, const NodeState *state, Str name)
{
    if (str_is(name, "JOBID"))
        return arena_printf(arena, "%d.%d", state->cluster, state->job_count - 1);
    if (str_is(name, "SUCCESS"))
        return state->job_value == 0 ? "True" : "False";

    /* As in DAGMan, a NOOP node that got past its PRE script had one job, which exited with 0. */
    NodeState noop = {.job_count = 1, .procs.items = &(Proc){.state = PROC_ENDED}};
    if (node->noop && state->job_value == 0)
        state = &noop;
    if (str_is(name, "EXIT_CODE_LIST"))
        return exit_code_list(arena, state);
    if (str_is(name, "EXIT_CODES") || str_is(name, "EXIT_CODE_COUNTS"))
        return exit_codes(arena, state, str_is(name, "EXIT_CODE_COUNTS"));
    return NULL;
}

/* Only a whole word is a macro, and one that means nothing here stays as it is. */
static const char *expand_word(Arena *arena, DagRun *run, const ScriptRun *script, Str word)
{
    const Node *node = script->node;
    const DagProgress *progress = &run->progress;
    const NodeState *state = &progress->nodes[node->id];
    int64_t removed = 0;
    for (int32_t i = 0; i < state->job_count; i++)
        removed += state->procs.items[i].value == RETURN_REMOVED;
    const struct {
        const char *name;
        int64_t value;
        bool needs_jobs;
    } numbers[] = {
        {"RETRY", state->retry},
        {"MAX_RETRIES", node->retries},
        {"DAG_STATUS", progress->status},
        {"DAGID", run->id},
        {"NODE_COUNT", progress->total},
        {"QUEUED_COUNT", progress->node_counts[STAGE_QUEUED]},
        {"DONE_COUNT", progress->node_counts[STAGE_DONE]},
        {"FAILED_COUNT", progress->node_counts[STAGE_FAILED]},
        {"FUTILE_COUNT", progress->node_counts[STAGE_FUTILE]},
        {"RETURN", state->job_value, true},
        {"PRE_SCRIPT_RETURN", state->pre_value, true},
        {"CLUSTERID", state->cluster, true},
        {"JOB_COUNT", state->job_count, true},
        {"JOB_ABORT_COUNT", removed, true},
    };
    Str name = word.ptr[0] == '$' ? str_skip(word, 1) : STR("");
    bool has_jobs = script->kind != SCRIPT_PRE;
    if (str_is(name, "JOB") || str_is(name, "NODE"))
        return node->name.ptr;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (str_is(name, numbers[i].name) && (has_jobs || !numbers[i].needs_jobs))
            return arena_printf(arena, "%lld", (long long)numbers[i].value);
    }
    const char *text = has_jobs ? jobs_macro(arena, node, state, name) : NULL;
    if (!text && name.len)
        run_log_warn(run, arena_printf(arena,
                                       "Warning: $" STR_FMT
                                       " means nothing to a %s script, and is passed as it is.",
                                       STR_ARG(name), script_kind_names[script->kind]));
    return text ? text : arena_cstr(arena, word);
}

static pid_t spawn_script(DagRun *run, const ScriptRun *running, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const Node *node = running->node;
    const Script *script = node->scripts[running->kind];
    VEC(const char *) argv = {0};
    for (Str rest = script->command, word; str_next_token(&rest, " \t", &word);)
        VEC_PUSH_IN(&arena, &argv, expand_word(&arena, run, running, word));
    VEC_PUSH_IN(&arena, &argv, NULL);

    AUTO_CLOSE int debug = -1;
    if (script->debug_path)
        debug = open(path_join(&arena, node->folder, script->debug_path),
                     O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    const int fds[] = {-1, script->debug_stdout ? debug : -1, script->debug_stderr ? debug : -1};
    return spawn_start(&(Spawn){.argv = argv.items,
                                .program = argv.items[0],
                                .folder = node->folder[0] ? node->folder : NULL,
                                .fds = fds,
                                .fd_count = COUNT_OF(fds),
                                .new_session = true},
                       err);
}

static void record_end(DagRun *run, const Node *node, ScriptKind kind, int value)
{
    if (kind != SCRIPT_HOLD)
        nodes_log_record(&run->nodes_log, &run->progress,
                         (Record){kind == SCRIPT_PRE ? RECORD_PRE : RECORD_POST, node, 0, value});
}

static bool start(DagRun *run, const Node *node, ScriptKind kind, Error *err)
{
    ScriptRun script = {.node = node, .kind = kind};
    run_log_add(run, "Running the %s script of node %s.", script_kind_names[kind], node->name.ptr);
    if (kind == SCRIPT_PRE)
        reports_write_save_point(run, node);
    jobstate_script_started(run, node, kind);
    script.pid = spawn_script(run, &script, err);
    if (script.pid > 0) {
        VEC_PUSH(&run->scripts, script);
        run->running_scripts[kind]++;
        return true;
    }
    if (kind != SCRIPT_HOLD && trouble_may_pass(err->code))
        return false;
    error_locate(err, macro_place_origin(node->scripts[kind]->place));
    run_log_add_failure(run, node, err);
    record_end(run, node, kind, CANNOT_RUN_CODE);
    return true;
}

static bool start_all(DagRun *run, ScriptKind kind, Stage stage, int64_t limit, Error *err)
{
    for (const Node *node; (!limit || run->running_scripts[kind] < limit) &&
                           !run->progress.must_clear &&
                           (node = dag_progress_next(&run->progress, stage));) {
        if (!start(run, node, kind, err)) {
            dag_progress_put_back(&run->progress, node, stage);
            return false;
        }
    }
    return true;
}

bool scripts_start_due(DagRun *run, bool is_halted, Error *err)
{
    int64_t now_ms = clock_steady_ms();
    for (size_t i = run->scripts.count; i-- > 0;) {
        ScriptRun script = run->scripts.items[i];
        if (script.pid || script.resume_ms > now_ms)
            continue;
        run->scripts.items[i] = run->scripts.items[--run->scripts.count];
        dag_progress_put_back(&run->progress, script.node,
                              script.kind == SCRIPT_PRE ? STAGE_PRE : STAGE_POST);
    }
    return start_all(run, SCRIPT_POST, STAGE_POST, run->settings.of[DAG_MAX_POST], err) &&
           (is_halted || start_all(run, SCRIPT_PRE, STAGE_PRE, run->settings.of[DAG_MAX_PRE], err));
}

void scripts_start_hold(DagRun *run, const Node *node)
{
    Error logged;
    if (!node->scripts[SCRIPT_HOLD])
        return;
    int64_t limit = run->settings.of[DAG_MAX_HOLD];
    if (!limit || run->running_scripts[SCRIPT_HOLD] < limit)
        start(run, node, SCRIPT_HOLD, &logged);
    else
        run_log_add(run, "The HOLD script of node %s is left out: too many are running.",
                    node->name.ptr);
}

static void take_end(DagRun *run, size_t index, int status)
{
    ScriptRun *running = &run->scripts.items[index], ended = *running;
    const Script *script = ended.node->scripts[ended.kind];
    int value = WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
    run->running_scripts[ended.kind]--;
    if (script->defers && value == script->defer_status && ended.kind != SCRIPT_HOLD) {
        running->pid = 0;
        running->resume_ms = clock_steady_ms() + script->defer_s * (int64_t)1000;
        return;
    }
    *running = run->scripts.items[--run->scripts.count];
    if (value)
        run_log_add(run, "The %s script of node %s returned %d.", script_kind_names[ended.kind],
                    ended.node->name.ptr, value);
    record_end(run, ended.node, ended.kind, value);
}

void scripts_reap(DagRun *run, bool interrupted)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (size_t i = 0; i < run->scripts.count; i++) {
            if (run->scripts.items[i].pid != pid)
                continue;
            if (interrupted && status != 0)
                run->scripts.items[i].pid = 0;
            else
                take_end(run, i, status);
            break;
        }
    }
}

void scripts_kill(DagRun *run)
{
    VEC_EACH(script, &run->scripts) {
        if (script->pid) {
            kill(-script->pid, SIGKILL);
            spawn_wait(script->pid);
            run->running_scripts[script->kind]--;
        }
    }
    run->scripts.count = 0;
}

int64_t scripts_wait_ms(const DagRun *run, int64_t otherwise_ms)
{
    int64_t now_ms = clock_steady_ms();
    VEC_EACH(script, &run->scripts) {
        if (!script->pid)
            otherwise_ms = MIN(otherwise_ms, MAX(0, script->resume_ms - now_ms));
    }
    return otherwise_ms;
}
