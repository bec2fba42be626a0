#include "engine/slurm/worker/worker.h"

#include "classad/lines.h"
#include "engine/local/local.h"
#include "engine/slurm/worker/state.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/process_limits.h"
#include "sys/scheduling.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    /* For a backlog: soon after a job has started or ended, and ever less often. */
    FETCH_SOONEST_MS = 20,
    FETCH_LATEST_MS = 1000,
    LAST_WRITE_RETRY_MS = 1000,
    LEAST_LIFE_MS = 5000, /* the service sends its first backlog only on hearing of it */
};

/* When each thing is next due. */
typedef struct {
    Timer timer;
    int64_t began_ms, busy_ms;
    int64_t plan_ms, fetch_ms, look_ms;
    int64_t stop_ms, kill_ms;
    bool is_interrupted;
    bool is_abandoned; /* its batch is gone */
} Deadlines;

static bool take_settings(NodeWorker *worker, Str bytes, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    RunSettings settings;
    if (!settings_decode(&settings, &arena, bytes, err) ||
        !local_take_settings(worker->engine, bytes, err))
        return false;

    /* Ads remember their arena, so the settings are read again in the one that lasts. */
    arena_reset(&worker->settings_arena);
    settings_decode(&settings, &worker->settings_arena, bytes, err);
    worker->rules = settings.rules;
    worker->machine.ad->parent = settings.machine;
    return true;
}

static bool follow_settings(NodeWorker *worker, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Str bytes;
    return spool_read_settings(&arena, worker->own.home, &bytes, err) &&
           (!keep_if_changed(&worker->settings, bytes) || take_settings(worker, bytes, err));
}

static void name_gpus(NodeWorker *worker, StrVec *ids)
{
    Str visible = str_from(getenv("CUDA_VISIBLE_DEVICES") ?: getenv("ROCR_VISIBLE_DEVICES")), id;
    Arena *arena = &worker->arena;
    for (int i = 0; i < worker->size.gpus; i++) {
        if (!str_next_token(&visible, ", ", &id))
            id = str_from(arena_printf(arena, "%d", i));
        const char *prefix = ascii_is_digit(id.ptr[0]) ? "CUDA" : "";
        VEC_PUSH_IN(arena, ids, str_from(arena_printf(arena, "%s" STR_FMT, prefix, STR_ARG(id))));
    }
}

static bool describe_node(NodeWorker *worker, Error *err)
{
    Machine *machine = &worker->machine;
    Arena *arena = &worker->arena;
    const char *rounding = ad_get_string(worker->terms, WORKER_ROUNDING, "");
    machine->ad = ad_new(arena, NULL);
    machine_add_resource(machine, "Cpus", worker->size.cpus);
    Resource *memory =
        machine_add_resource(machine, "Memory", ad_get_int(worker->terms, WORKER_LARGEST, 0));
    machine_add_resource(machine, "Disk", TIB);
    name_gpus(worker, &machine_add_resource(machine, "GPUs", worker->size.gpus)->ids);
    worker->node.total = machine->total;
    worker->node.total.of[RESOURCE_MEMORY] = worker->size.memory_mib;
    worker->node.patience_ms = NODE_PATIENCE_MS;
    worker->node.grow_wait_ms = ad_get_int(worker->terms, WORKER_GROW_WAIT, 0);
    return !*rounding || (memory->rounding = expr_parse(arena, str_from(rounding), err));
}

/* Jobs are stopped a little before Slurm would, so that they can save their work. */
static void plan_time(NodeWorker *worker, Deadlines *due)
{
    int64_t left_ms = ad_get_int(worker->terms, WORKER_TIME, 0) * 1000;
    int64_t allocated_ms = allocation_left_ms();
    left_ms = left_ms ? MIN(left_ms, allocated_ms) : allocated_ms;
    worker->span_ms = worker->cutoff_ms = due->stop_ms = due->kill_ms = NEVER;
    if (left_ms == NEVER)
        return;
    int64_t grace_ms = allocation_grace_ms(left_ms);
    worker->span_ms = left_ms - grace_ms;
    worker->cutoff_ms = due->stop_ms = due->began_ms + worker->span_ms;
    due->kill_ms = due->stop_ms + grace_ms / 2;
}

static void log_line(void *context, const char *line)
{
    (void)context;
    fprintf(stderr, "plimsoll worker: %s\n", line);
}

static bool open_engine(NodeWorker *worker, Error *err)
{
    Arena *arena = &worker->arena;
    char *folder = arena_printf(arena, "%s/plimsoll-worker.XXXXXX", allocation_temporary_folder());
    if (!mkdtemp(folder))
        return fail_errno(err, "cannot make %s", folder);
    worker->guards_folder = folder;
    descriptor_limit_raise();
    worker->engine = local_open_on_node(
        &(EngineHost){worker->loop, folder, jobs_take_report, log_line, worker}, worker->own.home);
    return follow_settings(worker, err);
}

static void look_at_spool(NodeWorker *worker, Deadlines *due)
{
    AUTO_ARENA Arena arena = {0};
    Amendment amendment;
    Error kept; /* the old settings stay in force */
    follow_settings(worker, &kept);
    backlog_drop_withdrawn(worker);
    worker->is_leaving |= spool_read_amendment(&arena, worker->own, &amendment) && amendment.stops;

    /* The service has given this worker up, and will run its jobs elsewhere. */
    due->is_abandoned |= !spool_has_batch(worker->own.home, worker->own.batch) && errno == ENOENT;
    if (due->is_abandoned)
        due->stop_ms = due->kill_ms = 0;
    else
        worker_show(worker);
}

static void stop_jobs_if_due(NodeWorker *worker, Deadlines *due, int64_t now_ms)
{
    if (worker->interruption.has_come && !due->is_interrupted)
        due->stop_ms = 0;
    due->is_interrupted = worker->interruption.has_come;
    if (now_ms < due->stop_ms && now_ms < due->kill_ms)
        return;
    bool at_once = now_ms >= due->kill_ms;
    worker->is_leaving = true;
    due->stop_ms = NEVER;
    due->kill_ms = at_once ? NEVER : due->kill_ms;
    jobs_stop_all(worker, at_once);
    news_hasten(worker, 0);
}

static void fetch_backlog(NodeWorker *worker, Deadlines *due, int64_t now_ms)
{
    if (worker->has_ended_job) {
        due->busy_ms = now_ms;
        due->fetch_ms = MIN(due->fetch_ms, now_ms + FETCH_SOONEST_MS);
        worker->has_ended_job = false;
    }
    if (now_ms < due->fetch_ms)
        return;
    if (!worker->is_leaving && backlog_read(worker)) {
        due->busy_ms = now_ms;
        news_hasten(worker, 0);
    }
    int64_t pause_ms = MIN((now_ms - due->busy_ms) / 8, FETCH_LATEST_MS);
    due->fetch_ms = now_ms + MAX(FETCH_SOONEST_MS, pause_ms);
}

/* Returns when it must next be called. */
static int64_t take_turn(NodeWorker *worker, Deadlines *due)
{
    int64_t now_ms = clock_steady_ms();
    Error later;
    fetch_backlog(worker, due, now_ms);
    stop_jobs_if_due(worker, due, now_ms);
    if (worker->plan_due || now_ms >= due->plan_ms)
        due->plan_ms = jobs_plan(worker);
    if (now_ms >= worker->news.due_ms)
        news_publish(worker, false, &later);
    if (now_ms >= due->look_ms) {
        look_at_spool(worker, due);
        due->look_ms = now_ms + spool_look_pause_ms(now_ms - due->began_ms);
    }
    int64_t next_ms = jobs_follow_amendments(worker);
    const int64_t others_ms[] = {due->plan_ms, due->fetch_ms, due->look_ms,
                                 due->stop_ms, due->kill_ms,  worker->news.due_ms};
    for (size_t i = 0; i < COUNT_OF(others_ms); i++)
        next_ms = MIN(next_ms, others_ms[i]);
    return worker->plan_due ? now_ms : next_ms;
}

static void do_nothing(void *context)
{
    (void)context;
}

static void on_signal(void *context)
{
    interruption_read(context);
}

static bool is_done(const NodeWorker *worker, const Deadlines *due)
{
    int64_t now_ms = clock_steady_ms(), idle_ms = ad_get_int(worker->terms, WORKER_IDLE, 0) * 1000;
    bool is_idle = !worker->backlog_count && now_ms - due->began_ms >= LEAST_LIFE_MS &&
                   now_ms - due->busy_ms >= MAX(idle_ms, FETCH_LATEST_MS);
    return !worker->jobs.count && (worker->is_leaving || is_idle);
}

static bool serve(NodeWorker *worker, Error *err)
{
    int64_t now_ms = clock_steady_ms();
    Deadlines due = {.timer.due = do_nothing, .began_ms = now_ms, .busy_ms = now_ms};
    Watch signals = {worker->interruption.fd, on_signal, &worker->interruption};
    plan_time(worker, &due);
    if (!loop_watch(worker->loop, &signals, err))
        return false;
    scheduling_ask_for_prompt_wakeups(); /* jobs at their leases wait for our answer */
    for (;;) {
        int64_t next_ms = take_turn(worker, &due);
        if (is_done(worker, &due))
            break;
        loop_arm(worker->loop, &due.timer, MAX(next_ms - clock_steady_ms(), 0));
        loop_turn(worker->loop, true);
    }
    loop_disarm(worker->loop, &due.timer);
    loop_unwatch(worker->loop, &signals);
    worker_stop_showing(worker);

    /* Slurm's time limit ends this wait, if the disk stays full for so long. */
    while (!due.is_abandoned && !news_publish(worker, true, err)) {
        interruption_read(&worker->interruption);
        if (err->code == ENOENT || worker->interruption.has_come)
            return false;
        usleep(LAST_WRITE_RETRY_MS * 1000);
    }
    return true;
}

static void worker_free(NodeWorker *worker)
{
    Error ignored; /* it is in the node's temporary folder */
    engine_close(worker->engine);
    if (worker->guards_folder)
        folder_remove(worker->guards_folder, &ignored);
    backlog_free(worker);
    map_free(&worker->jobs);
    node_free(&worker->node);
    plan_free(&worker->plan);
    sizing_free(worker->model);
    buf_free(&worker->settings);
    buf_free(&worker->news.entries);
    VEC_FREE(&worker->news.declined);
    fd_close(&worker->interruption.fd);
    loop_free(worker->loop);
    arena_free(&worker->settings_arena);
    arena_free(&worker->arena);
}

/* It claims its own run last, so that one which cannot work is known as one that never began. */
bool worker_serve(SpooledRun own, TaskId task, Error *err)
{
    NodeWorker worker = {.own = own, .task = task, .interruption.fd = -1, .model = sizing_new()};
    Str bytes;
    bool ok = spool_read_order(&worker.arena, own, &bytes, err);
    if (ok) {
        RunOrder order = order_get(&(WireReader){.rest = bytes});
        worker.size = (NodeSize){order.cpus, order.memory_mib, order.gpus};
        worker.terms = ad_load(&worker.arena, order.slot_ad, NULL);
        worker.folder = worker_folder(&worker.arena, own);
        ok = describe_node(&worker, err) && (worker.loop = loop_new(err)) &&
             interruption_open(&worker.interruption, err) && open_engine(&worker, err);
    }
    ClaimOutcome outcome = ok ? spool_claim(own, task, err) : CLAIM_FAILED;
    if (outcome == CLAIM_WON)
        ok = folder_make(worker.folder, 0700, err) && serve(&worker, err);
    worker_free(&worker);
    return outcome == CLAIM_FAILED ? !spool_has_batch(own.home, own.batch) : ok;
}
