/*
 * The Slurm engine. The pool's calls only take note; all is done on a tick, which reads results,
 * acts on news, and runs one of Slurm's commands if one is due. Results come by files, so
 * they need no call to Slurm, and keep coming while its controller is down.
 */
#include "engine/slurm/fleet/fleet.h"
#include "sys/clock.h"

#include <errno.h>
#include <unistd.h>

enum {
    SCAN_SOONEST_MS = 20,
    SCAN_LATEST_MS = 1000,

    /* Orders gather until they stop coming, so that one sbatch takes many. */
    GATHER_QUIET_MS = 30,
    ROUND_GAP_MS = 1000,

    CANCEL_GAP_MS = 1000,
    REFUSAL_GAP_MS = 500,
    DOUBT_POLL_MS = 1000,
    QUESTION_INTERVAL_MS = 600000,
    FIRST_BACKOFF_MS = 2000,
    LAST_BACKOFF_MS = 60000,

    UNKNOWN_JOB_COUNT = 200, /* a modest MaxJobCount, until the controller has told its own */

    CALL_TIMEOUT_MS = 120000,
    BLOCKING_CALL_TIMEOUT_MS = 3000, /* only as the service starts and stops */
};

static const char *call_name(CallKind kind)
{
    static const char *const names[CALL_KINDS] = {
        [CALL_POLL] = "squeue", [CALL_CANCEL] = "scancel", [CALL_SUBMIT] = "sbatch"};
    return names[kind] ?: question_commands[kind][0];
}

static void wake(Slurm *slurm)
{
    slurm->scan_pause_ms = SCAN_SOONEST_MS;
    loop_arm(slurm->engine.host.loop, &slurm->tick, 0);
}

static void pace_next(Slurm *slurm, CallKind kind, bool succeeded)
{
    int64_t pause_ms = kind == CALL_POLL     ? slurm->options.poll_interval_s * 1000
                       : kind == CALL_CANCEL ? CANCEL_GAP_MS
                       : kind == CALL_SUBMIT ? 0
                                             : QUESTION_INTERVAL_MS;
    Pace *pace = &slurm->paces[kind];
    int64_t first_ms = kind == CALL_POLL ? pause_ms : FIRST_BACKOFF_MS;
    int64_t longest_ms = MAX(LAST_BACKOFF_MS, first_ms);
    pace->backoff_ms = succeeded ? 0 : MIN(MAX(2 * pace->backoff_ms, first_ms), longest_ms);
    pace->due_ms = clock_steady_ms() + (succeeded ? pause_ms : pace->backoff_ms);
}

static void take_answer(Slurm *slurm, Question question, Str answer)
{
    if (question == QUESTION_CONFIG)
        slurm->limits = limits_parse(answer);
    if (site_learn(&slurm->site, question, answer))
        runs_review_shapes(slurm);
}

void slurm_ask_again(Slurm *slurm)
{
    for (int kind = 0; kind <= CALL_POLL; kind++)
        slurm->paces[kind].due_ms = 0;
}

static void report_waiting(Slurm *slurm, const SlurmRuns *runs, Str reason)
{
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i]->stage == STAGE_OPEN)
            run_report_waiting(slurm, runs->items[i], reason);
    }
}

/* While the controller is down, that is why jobs wait, whatever it said before. */
static void take_failure(Slurm *slurm, const CallResult *result)
{
    AUTO_ARENA Arena arena = {0};
    const char *reason = arena_printf(&arena, "%s failed: %s", call_name(slurm->calling),
                                      call_complaint(&arena, result));
    engine_log(&slurm->engine, "%s", reason);
    report_waiting(slurm, &slurm->waiting, str_from(reason));
    for (size_t i = 0; slurm->calling == CALL_POLL && i < slurm->batches.count; i++) {
        if (!slurm->batches.items[i]->is_backlog)
            report_waiting(slurm, &slurm->batches.items[i]->runs, str_from(reason));
    }
}

static void finish_call(void *context, const CallResult *result)
{
    Slurm *slurm = context;
    CallKind kind = slurm->calling;
    bool succeeded = result->succeeded, was_sweep = slurm->sweeping;
    if (kind == CALL_CANCEL)
        cancellation_done(slurm, succeeded);
    if (kind == CALL_SUBMIT) {
        succeeded = submission_done(slurm, result);
    } else if (!succeeded) {
        take_failure(slurm, result);
    } else if (kind == CALL_POLL) {
        tasks_follow(slurm, result->output);
    } else if (kind < CALL_POLL) {
        take_answer(slurm, (Question)kind, result->output);
    }
    pace_next(slurm, kind, succeeded);

    /* A refusal that calls for no back-off must still not set off a burst of calls. */
    if (succeeded && !result->succeeded)
        slurm->paces[kind].due_ms += REFUSAL_GAP_MS;

    /* A batch is swept once, so a pause would gather nothing. */
    if (succeeded && was_sweep)
        slurm->paces[kind].due_ms = 0;
    wake(slurm);
}

typedef struct {
    int64_t pending_tasks;
    int64_t newest_doubt_ms; /* 0 if there is none */
    bool needs_poll;
} RunCounts;

static RunCounts count_runs(const Slurm *slurm)
{
    RunCounts counts = {0};
    VEC_EACH(batch, &slurm->batches) {
        for (size_t i = 0; !(*batch)->is_backlog && i < (*batch)->runs.count; i++) {
            const SlurmRun *run = (*batch)->runs.items[i];
            if (run->stage != STAGE_OPEN)
                continue;
            counts.pending_tasks += run->phase == TASK_PENDING;
            counts.needs_poll |= run->phase != TASK_NEEDED || run->holder.array;
            if (run->doubt.len)
                counts.newest_doubt_ms = MAX(counts.newest_doubt_ms, run->doubt_ms);
        }
    }
    return counts;
}

static int64_t window(const Slurm *slurm)
{
    /* The rest of MaxJobCount is left to others. */
    return MAX(1, MIN(slurm->options.max_jobs, slurm->limits.job_count / 2));
}

/*
 * A round makes batches of all the runs that were waiting when it began, one for each sbatch. While
 * Slurm has plenty to go on with, rounds are further apart.
 */
static bool is_in_round(Slurm *slurm, const RunCounts *counts)
{
    if (!slurm->waiting.count)
        return false;
    int64_t now_ms = clock_steady_ms(), oldest_ms = slurm->waiting.items[0]->ordered_ms;
    bool has_plenty = counts->pending_tasks > window(slurm) / 2;
    int64_t gap_ms = has_plenty ? slurm->options.poll_interval_s * 1000 : ROUND_GAP_MS;
    bool has_gathered = now_ms - VEC_LAST(&slurm->waiting)->ordered_ms >= GATHER_QUIET_MS ||
                        now_ms - oldest_ms >= ROUND_GAP_MS;
    if (has_gathered && now_ms - slurm->last_round_ms >= gap_ms)
        slurm->last_round_ms = now_ms;
    return oldest_ms <= slurm->last_round_ms;
}

static const char *const *next_submission(Slurm *slurm, const RunCounts *counts, Arena *arena)
{
    Error err;
    if ((slurm->spool_is_ready || spool_prepare(slurm, &err)) &&
        (!is_in_round(slurm, counts) || batch_form_next(slurm, &err)))
        return submission_command(slurm, arena);
    engine_log(&slurm->engine, "%s", err.message);
    pace_next(slurm, CALL_SUBMIT, false);
    return NULL;
}

/* An ending in doubt is asked about early, and again each time that its age has doubled. */
static bool is_poll_due(Slurm *slurm, const RunCounts *counts, int64_t now_ms)
{
    Pace *pace = &slurm->paces[CALL_POLL];
    if (!counts->needs_poll)
        pace->due_ms = MAX(pace->due_ms, now_ms + 2 * (int64_t)DOUBT_POLL_MS);
    int64_t gap_ms = MAX(DOUBT_POLL_MS, slurm->polled_ms - counts->newest_doubt_ms);
    return now_ms >= pace->due_ms || (counts->newest_doubt_ms && !pace->backoff_ms &&
                                      now_ms - counts->newest_doubt_ms >= SCAN_SOONEST_MS &&
                                      now_ms - slurm->polled_ms >= gap_ms);
}

static const char *const *due_command(Slurm *slurm, CallKind kind, const RunCounts *counts,
                                      Arena *arena)
{
    int64_t now_ms = clock_steady_ms();
    if (kind == CALL_POLL ? !is_poll_due(slurm, counts, now_ms)
                          : now_ms < slurm->paces[kind].due_ms)
        return NULL;
    switch (kind) {
    case CALL_POLL:
        slurm->polled_ms = now_ms;
        return squeue_command(arena);
    case CALL_CANCEL:
        return cancellation_command(slurm, arena);
    case CALL_SUBMIT:
        return next_submission(slurm, counts, arena);
    default:
        return question_commands[kind];
    }
}

/* Calls take turns, so that one which is slow to fail cannot starve the rest. */
static void start_call(Slurm *slurm)
{
    AUTO_ARENA Arena arena = {0};
    RunCounts counts = count_runs(slurm);
    for (int step = 1; step <= CALL_KINDS; step++) {
        CallKind kind = (CallKind)(((int)slurm->calling + step) % CALL_KINDS);
        const char *const *command = due_command(slurm, kind, &counts, &arena);
        if (!command)
            continue;
        slurm->calling = kind;
        Error err;
        if (!call_start(&slurm->call, command, CALL_TIMEOUT_MS, &err))
            finish_call(slurm, &(CallResult){.output = str_from(err.message)});
        return;
    }
}

static void settle(Slurm *slurm)
{
    if (batches_settle(slurm) && !slurm->awaits_commit)
        results_forget(slurm, true);
}

static void tick(void *context)
{
    Slurm *slurm = context;
    AUTO_ARENA Arena arena = {0};
    settle(slurm);

    /* Every order wakes the engine, and must not cost a listing of the folder. */
    bool found = clock_steady_ms() - slurm->scanned_ms < SCAN_SOONEST_MS;
    if (!found) {
        slurm->scanned_ms = clock_steady_ms();
        found = results_scan(slurm, &arena, NULL);
    }
    runs_act_on_news(slurm);
    found |= backlogs_refill(slurm);
    fleet_follow_demand(slurm);
    if (!slurm->call.child)
        start_call(slurm);

    int64_t pause_ms = slurm->scan_pause_ms + slurm->scan_pause_ms / 8;
    slurm->scan_pause_ms = found ? SCAN_SOONEST_MS : MIN(pause_ms, SCAN_LATEST_MS);
    if (!slurm->tick.armed &&
        (slurm->batches.count || slurm->waiting.count || slurm->fleet.unhanded.count))
        loop_arm(slurm->engine.host.loop, &slurm->tick, slurm->scan_pause_ms);
}

static void slurm_start(Engine *engine, const RunOrder *order)
{
    Slurm *slurm = (Slurm *)engine;
    if (!map_get(&slurm->open_runs, MAP_KEY(order->run)))
        run_enqueue(slurm, order);
    wake(slurm);
}

static void slurm_update(Engine *engine, const RunOrder *order)
{
    Slurm *slurm = (Slurm *)engine;
    SlurmRun *run = map_get(&slurm->open_runs, MAP_KEY(order->run));
    if (!run)
        return;
    run_set_order(run, order);
    wake(slurm);
}

static void slurm_stop(Engine *engine, RunId id, StopManner manner)
{
    Slurm *slurm = (Slurm *)engine;
    SlurmRun *run = map_get(&slurm->open_runs, MAP_KEY(id));
    if (!run || (run->stops && run->manner == STOP_AT_ONCE))
        return;
    run->stops = true;
    run_note_news(run);
    run->manner = manner;
    wake(slurm);
}

static void slurm_committed(Engine *engine)
{
    Slurm *slurm = (Slurm *)engine;
    if (!slurm->awaits_commit)
        return;
    slurm->awaits_commit = false;
    batches_note_commit(slurm);
    if (!slurm->tick.armed)
        wake(slurm);
}

static bool slurm_has_room(const Engine *engine)
{
    const Slurm *slurm = (const Slurm *)engine;
    const Fleet *fleet = &slurm->fleet;
    int64_t unhanded = (int64_t)fleet->unhanded.count;
    int64_t outside = (int64_t)slurm->open_runs.count - fleet->handed;

    /* Runs that wait for a worker are no burden on Slurm, but they count, so as to be bounded. */
    return outside < slurm->options.max_jobs && outside - unhanded < window(slurm);
}

NodeSize engine_slurm_largest_node(const Engine *engine, const Ad *job)
{
    const Slurm *slurm = (const Slurm *)engine;
    Asking asking = run_asking(slurm, NULL);
    return slurm->site.grants.count ? shape_largest(job, &asking)
                                    : (NodeSize){INT32_MAX, INT32_MAX, INT32_MAX};
}

/* The first submit must meet the real nodes and limits, so this waits for them, if briefly. */
static bool ask_at_first(Slurm *slurm, Error *err)
{
    static const Question order[] = {QUESTION_NODES, QUESTION_CONFIG, QUESTION_PARTITIONS,
                                     QUESTION_RESERVES};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        AUTO_BUF Buf output = {0};
        if (!call_and_wait(question_commands[order[i]], BLOCKING_CALL_TIMEOUT_MS, &output, err))
            return i > 0 || err->code != ENOENT ||
                   fail(err, "PLIMSOLL_ENGINE is slurm, but Slurm's commands are not on the PATH");
        take_answer(slurm, order[i], buf_str(&output));
        pace_next(slurm, (CallKind)order[i], true);
    }
    return true;
}

static bool slurm_configure(Engine *engine, const Config *config, Str machine_ad, Error *err)
{
    Slurm *slurm = (Slurm *)engine;
    bool is_first = !slurm->options.encoded_settings.len;
    Arena *next = &slurm->options_arenas[!slurm->options_index];
    SlurmOptions options;
    arena_reset(next);
    if (!slurm_options_load(&options, next, config, machine_ad, err))
        return false;
    slurm->options = options;
    slurm->options_index = !slurm->options_index;
    slurm->spool_is_ready = false;
    if (is_first)
        return ask_at_first(slurm, err);

    Error retried;
    spool_prepare(slurm, &retried); /* running tasks read the new settings there */
    slurm->memory_option = MEMORY_PER_NODE;
    slurm->fleet.concessions = (Concessions){0};
    runs_review_shapes(slurm);
    wake(slurm);
    return true;
}

static bool slurm_recover(Engine *engine, Error *err)
{
    Slurm *slurm = (Slurm *)engine;
    AUTO_ARENA Arena arena = {0};
    if (!batches_load(slurm, err))
        return false;
    if (!slurm->batches.count)
        unlink(spool_path(&arena, slurm->home, TASK_LOG_FILE));

    RunReports reports = {0};
    results_scan(slurm, &arena, &reports);
    MAP_EACH(entry, &slurm->open_runs) {
        const SlurmRun *run = entry->value;
        VEC_PUSH_IN(&arena, &reports,
                    sign_of_life(run->id, arena_str(&arena, run_order(run).ticket)));
    }
    slurm->awaits_commit = false; /* a commit in the middle of the replay would not cover it all */
    engine_replay(engine, &reports);
    slurm->awaits_commit = reports.count > 0;
    wake(slurm);
    return true;
}

static void slurm_close(Engine *engine)
{
    Slurm *slurm = (Slurm *)engine;
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf output = {0};
    Error ignored;
    call_abandon(&slurm->call);
    loop_disarm(engine->host.loop, &slurm->tick);
    cancellation_done(slurm, false); /* if that was the call */
    fleet_release_idle(slurm);
    const char *const *cancellation = cancellation_command(slurm, &arena);
    if (cancellation)
        cancellation_done(slurm,
                          call_and_wait(cancellation, BLOCKING_CALL_TIMEOUT_MS, &output, &ignored));
    settle(slurm);

    results_forget(slurm, false);
    batches_close(slurm);
    for (size_t i = 0; i < COUNT_OF(slurm->options_arenas); i++)
        arena_free(&slurm->options_arenas[i]);
    site_free(&slurm->site);
    free(slurm->program);
    free(slurm->home);
    free(slurm);
}

static const EngineMethods slurm_methods = {
    .close = slurm_close,
    .configure = slurm_configure,
    .recover = slurm_recover,
    .has_room = slurm_has_room,
    .start = slurm_start,
    .stop = slurm_stop,
    .update = slurm_update,
    .committed = slurm_committed,
};

Engine *engine_open_slurm(const EngineHost *host)
{
    Slurm *slurm = xcalloc(1, sizeof *slurm);
    *slurm = (Slurm){.engine = {.methods = &slurm_methods, .host = *host},
                     .home = xstrdup(host->home),
                     .limits = DEFAULT_SLURM_LIMITS,
                     .submit_limit = INT32_MAX,
                     .call = {.loop = host->loop, .done = finish_call, .context = slurm},
                     .calling = CALL_SUBMIT,
                     .tick = {.due = tick, .context = slurm}};
    slurm->limits.job_count = UNKNOWN_JOB_COUNT;
    return &slurm->engine;
}
