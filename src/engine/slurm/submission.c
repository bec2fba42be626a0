#include "engine/live_page.h"
#include "engine/slurm/state.h"
#include "engine/slurm/task.h"
#include "sys/clock.h"
#include "sys/copy.h"
#include "sys/file.h"
#include "sys/path.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define SELF "/proc/self/exe"
#define PROGRAMS_FOLDER "programs"
#define SCRIPT_FILE "task.sh"

/* sbatch must have a script. This one reads nothing: its arguments go by unchanged. */
#define SCRIPT "#!/bin/sh\nexec \"$@\"\n"

/* Slurm's own parsers have limits; what does not fit goes in the next call. */
enum { INDEX_LIST_LIMIT_BYTES = 900, CANCEL_LIMIT_ARRAYS = 100 };

/* Nodes run a copy, so they need nothing installed, and an upgrade disturbs no queued task. */
static bool copy_program(Slurm *slurm, Arena *arena, Error *err)
{
    struct stat self;
    if (stat(SELF, &self) != 0)
        return fail_errno(err, "cannot find this program's file");
    const char *all = spool_path(arena, slurm->home, PROGRAMS_FOLDER);
    const char *folder = arena_printf(arena, "%s/%" PRId64 "-%" PRId64, all, (int64_t)self.st_mtime,
                                      (int64_t)self.st_size);
    const char *program = path_join(arena, folder, "plimsoll");
    if (access(program, X_OK) != 0 &&
        !((slurm->batches.count || folder_remove(all, err)) && folder_make(folder, 0700, err) &&
          file_copy(SELF, program, err)))
        return false;
    free(slurm->program);
    slurm->program = xstrdup(program);
    return true;
}

bool spool_prepare(Slurm *slurm, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    const char *home = slurm->home;
    slurm->spool_is_ready =
        folder_make(spool_path(&arena, home, RESULTS_FOLDER), 0700, err) &&
        folder_make(path_join(&arena, home, LIVE_FOLDER), 0700, err) &&
        file_replace(spool_path(&arena, home, SETTINGS_FILE), slurm->options.encoded_settings, 0600,
                     FILE_ATOMIC, err) &&
        file_replace(spool_path(&arena, home, SCRIPT_FILE), STR(SCRIPT), 0600, FILE_ATOMIC, err) &&
        copy_program(slurm, &arena, err);
    return slurm->spool_is_ready;
}

/* To sbatch, % begins a pattern, unless the name has a backslash; and \\ is then one backslash. */
static const char *output_option(const Slurm *slurm, Arena *arena)
{
    const char *path = spool_path(arena, slurm->home, TASK_LOG_FILE);
    char special = strchr(path, '\\') ? '\\' : '%';
    AUTO_BUF Buf option = {0};
    buf_add_cstr(&option, "--output=");
    for (; *path; path++)
        buf_add_repeated(&option, *path, *path == special ? 2 : 1);
    return arena_cstr(arena, buf_str(&option));
}

static bool run_needs_task(const SlurmRun *run)
{
    return run->stage == STAGE_OPEN && run->phase == TASK_NEEDED && !run->holder.array;
}

bool run_needs_cancel(const SlurmRun *run)
{
    return run->phase == TASK_CANCELLING ||
           (run->phase == TASK_PENDING && (run->stage != STAGE_OPEN || run->holder.array));
}

/* Moves the runs that are chosen to `phase`, as many as one list can name, and appends the list. */
static void list_runs(Buf *out, const Batch *batch, bool *chosen, TaskPhase phase)
{
    index_list_format(out, chosen, batch->runs.count, INDEX_LIST_LIMIT_BYTES);
    for (size_t i = 0; i < batch->runs.count; i++) {
        if (chosen[i])
            batch->runs.items[i]->phase = phase;
    }
}

static const char *array_option(const Slurm *slurm, const Batch *batch, Arena *arena)
{
    bool *chosen = ARENA_ARRAY(arena, bool, batch->runs.count);
    int64_t count = 0;
    for (size_t i = 0; i < batch->runs.count && count < slurm->submit_limit; i++) {
        chosen[i] = run_needs_task(batch->runs.items[i]);
        count += chosen[i];
    }
    if (!count)
        return NULL;
    AUTO_BUF Buf option = {0};
    buf_add_cstr(&option, "--array=");
    list_runs(&option, batch, chosen, TASK_SUBMITTING);
    return arena_cstr(arena, buf_str(&option));
}

static const char *const *sbatch_command(const Slurm *slurm, const Batch *batch, const char *array,
                                         Arena *arena)
{
    Arguments argv = {0};
    VEC_PUSH_IN(arena, &argv, "sbatch");
    VEC_PUSH_IN(arena, &argv, "--nodes=1");
    VEC_PUSH_IN(arena, &argv, "--ntasks=1");
    shape_add_arguments(buf_str(&batch->shape), arena, &argv);

    /* The user's arguments cannot be at odds with these: see arguments.c. */
    const char *const fixed[] = {
        "--parsable",
        "--no-requeue",
        "--export=ALL",
        "--propagate=NONE", /* a job has its submitter's limits, not the service's */
        "--chdir=/",
        "--open-mode=append",
        output_option(slurm, arena),
        array,
        arena_printf(arena, "--job-name=%s",
                     shape_job_name(arena, buf_str(&batch->shape), batch->name)),
        spool_path(arena, slurm->home, SCRIPT_FILE),
        slurm->program,
        TASK_COMMAND,
        slurm->home,
        batch->name,
        NULL,
    };
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        VEC_PUSH_IN(arena, &argv, fixed[i]);
    return argv.items;
}

const char *const *submission_command(Slurm *slurm, Arena *arena)
{
    for (size_t i = 0; i < slurm->batches.count; i++) {
        Batch *batch = slurm->batches.items[i];
        const char *array = batch->is_backlog ? NULL : array_option(slurm, batch, arena);
        if (!array)
            continue;

        /* It goes to the back, so that a batch which Slurm keeps refusing holds up no other. */
        VEC_REMOVE(&slurm->batches, i);
        VEC_PUSH(&slurm->batches, batch);
        slurm->submitting = batch;
        return sbatch_command(slurm, batch, array, arena);
    }
    return NULL;
}

typedef enum {
    SUBMIT_ACCEPTED,
    SUBMIT_UNANSWERED,
    SUBMIT_TOO_MANY,
    SUBMIT_TOO_WIDE, /* an index is past MaxArraySize */
    SUBMIT_REFUSED,
} SubmitOutcome;

/* sbatch exits with 1 whatever went wrong, so its words must tell. The first match counts. */
static const struct {
    const char *words;
    SubmitOutcome outcome;
} sbatch_complaints[] = {
    {"MaxSubmit", SUBMIT_TOO_MANY},
    {"GrpSubmit", SUBMIT_TOO_MANY},
    {"queue full", SUBMIT_TOO_MANY},
    {"temporarily", SUBMIT_TOO_MANY},
    {"Invalid job array specification", SUBMIT_TOO_WIDE},
    {"Unable to contact", SUBMIT_UNANSWERED},
    {"timed out", SUBMIT_UNANSWERED},
    {"socket error", SUBMIT_UNANSWERED},
    {"onnect", SUBMIT_UNANSWERED},
    {"Communication", SUBMIT_UNANSWERED},
    {"Zero Bytes", SUBMIT_UNANSWERED},
    {"Broken pipe", SUBMIT_UNANSWERED},
    {"Unexpected message", SUBMIT_UNANSWERED},
    {"standby mode", SUBMIT_UNANSWERED},
    {"authentication", SUBMIT_UNANSWERED},
    {"I/O error", SUBMIT_UNANSWERED},
    {"cannot run", SUBMIT_UNANSWERED},
    {"submissions disabled", SUBMIT_UNANSWERED},
    {"partition not available", SUBMIT_UNANSWERED},
};

static SubmitOutcome judge_submission(const CallResult *result, int64_t *array)
{
    Str rest = result->output, id, cluster;
    for (Str line; result->succeeded && str_next_line(&rest, &line);) {
        str_cut(line, ';', &id, &cluster);
        if (str_to_int(id, array) && *array > 0)
            return SUBMIT_ACCEPTED;
    }
    for (size_t i = 0; i < COUNT_OF(sbatch_complaints); i++) {
        if (str_find(result->output, str_from(sbatch_complaints[i].words)) >= 0)
            return sbatch_complaints[i].outcome;
    }
    return result->cut_short || !result->output.len ? SUBMIT_UNANSWERED : SUBMIT_REFUSED;
}

static void take_refusal(Slurm *slurm, SlurmRun *run, SubmitOutcome outcome, const char *reason)
{
    run->phase = outcome == SUBMIT_UNANSWERED ? TASK_UNSURE : TASK_NEEDED;
    if (run->stage != STAGE_OPEN)
        return;
    if (outcome == SUBMIT_UNANSWERED || outcome == SUBMIT_TOO_MANY)
        run_report_waiting(slurm, run, str_from(reason));
    else if (outcome == SUBMIT_TOO_WIDE && run_withdraw(slurm, run))
        run_requeue(slurm, run);
    else if (outcome == SUBMIT_REFUSED && run_withdraw(slurm, run)) {
        if (run_concede(slurm, run, str_from(reason)))
            run_requeue(slurm, run);
        else
            run_hold(slurm, run, reason);
    }
}

static void take_acceptance(Slurm *slurm, SlurmRun *run, int64_t array)
{
    run->phase = TASK_PENDING;
    run->array = array;
    slurm->memory_option = MAX(slurm->memory_option, run->concessions.memory_option);
    run->pending_ms = clock_steady_ms();
    run->batch->ledger_is_stale = true;
    if (run->stage == STAGE_OPEN)
        run_report_waiting(slurm, run, STR("None"));
}

bool submission_done(Slurm *slurm, const CallResult *result)
{
    AUTO_ARENA Arena arena = {0};
    Batch *batch = slurm->submitting;
    int64_t array = 0, count = 0;
    SubmitOutcome outcome = judge_submission(result, &array);
    if (outcome == SUBMIT_TOO_WIDE && batch->runs.count == 1)
        outcome = SUBMIT_REFUSED;

    /*
     * An outage has many wordings, and what is known of the nodes may be out of date. So a refusal
     * counts only if it recurs after sinfo and squeue have answered.
     */
    bool is_first_refusal = outcome == SUBMIT_REFUSED && !batch->was_refused;
    batch->was_refused = outcome == SUBMIT_REFUSED;
    if (is_first_refusal)
        outcome = SUBMIT_UNANSWERED;
    batch->may_have_strays |= outcome == SUBMIT_UNANSWERED;
    const char *reason = arena_printf(&arena, "sbatch failed: %s", call_complaint(&arena, result));
    if (outcome != SUBMIT_ACCEPTED)
        engine_log(&slurm->engine, "%s", reason);

    VEC_EACH(run, &batch->runs) {
        if ((*run)->phase != TASK_SUBMITTING)
            continue;
        count++;
        if (outcome == SUBMIT_ACCEPTED)
            take_acceptance(slurm, *run, array);
        else
            take_refusal(slurm, *run, outcome, reason);
    }
    slurm->submitting = NULL;

    if (is_first_refusal && !slurm->paces[CALL_POLL].backoff_ms)
        slurm_ask_again(slurm);
    else if (outcome == SUBMIT_TOO_WIDE)
        slurm->limits.array_size = (int64_t)batch->runs.count / 2;
    else if (outcome == SUBMIT_TOO_MANY)
        slurm->submit_limit = MAX(1, count / 4);
    else if (outcome == SUBMIT_ACCEPTED)
        slurm->submit_limit = MAX(slurm->submit_limit, 2 * count);
    return outcome != SUBMIT_UNANSWERED && (outcome != SUBMIT_TOO_MANY || count > 1);
}

/* "1234_[5-9,12]", for one of the batch's arrays; or NULL. */
static const char *idle_tasks(const Batch *batch, Arena *arena)
{
    bool *chosen = ARENA_ARRAY(arena, bool, batch->runs.count);
    int64_t array = 0;
    for (size_t i = 0; i < batch->runs.count; i++) {
        const SlurmRun *run = batch->runs.items[i];
        chosen[i] =
            run->phase == TASK_PENDING && run_needs_cancel(run) && (!array || run->array == array);
        array = chosen[i] ? run->array : array;
    }
    if (!array)
        return NULL;
    AUTO_BUF Buf list = {0};
    list_runs(&list, batch, chosen, TASK_CANCELLING);
    return arena_printf(arena, "%" PRId64 "_[%s]", array, buf_cstr(&list));
}

/* scancel takes one name at a time, so this is kept for the batches that need it. */
static const char *const *sweep_command(Slurm *slurm, Arena *arena)
{
    VEC_EACH(batch, &slurm->batches) {
        if (!(*batch)->may_have_strays || !batch_is_done(*batch))
            continue;
        slurm->sweeping = *batch;
        const char *argv[] = {
            "scancel", "--state=PENDING", user_option(arena),
            arena_printf(arena, "--name=%s",
                         shape_job_name(arena, buf_str(&(*batch)->shape), (*batch)->name)),
            NULL};
        return arena_copy(arena, argv, sizeof argv);
    }
    return NULL;
}

const char *const *cancellation_command(Slurm *slurm, Arena *arena)
{
    /* With --state=PENDING, scancel would take all of an array's pending tasks, not those named. */
    Arguments argv = {0};
    VEC_PUSH_IN(arena, &argv, "scancel");
    VEC_EACH(batch, &slurm->batches) {
        for (const char *tasks; !(*batch)->is_backlog && argv.count <= CANCEL_LIMIT_ARRAYS &&
                                (tasks = idle_tasks(*batch, arena));)
            VEC_PUSH_IN(arena, &argv, tasks);
    }
    VEC_PUSH_IN(arena, &argv, NULL);
    return argv.count > 2 ? argv.items : sweep_command(slurm, arena);
}

void cancellation_done(Slurm *slurm, bool succeeded)
{
    if (slurm->sweeping)
        slurm->sweeping->may_have_strays = !succeeded;
    slurm->sweeping = NULL;
    VEC_EACH(batch, &slurm->batches) {
        VEC_EACH(run, &(*batch)->runs) {
            if ((*run)->phase != TASK_CANCELLING)
                continue;
            (*run)->phase = TASK_PAST;
            (*batch)->may_have_strays |= !succeeded;
        }
    }
}
