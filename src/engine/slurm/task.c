#include "engine/slurm/task.h"

#include "classad/lines.h"
#include "engine/allocation.h"
#include "engine/journal.h"
#include "engine/run/runner.h"
#include "engine/slurm/shape.h"
#include "engine/slurm/spool.h"
#include "engine/slurm/worker/worker.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* A short run leaves one result file, and a long one writes seldom. */
    NUMBERED_DELAY_MS = 250,
    USAGE_DELAY_MS = 5000,
    WRITE_RETRY_MS = 1000,
};

#define NEVER INT64_MAX

typedef struct {
    TaskId id;
    const char *node;
    Runner *runner;
    LivePage page;
    Buf settings;
    Interruption interruption;
    bool has_doubt;

    /* Of the present run. */
    SpooledRun run;
    int64_t claim_mib;
    Buf order;
    Amendment obeyed; /* but for its order */
    Buf numbered, usage;
    int result_count;
    int64_t publish_ms;
} Task;

static bool was_interrupted(void *context)
{
    return interruption_await(&((Task *)context)->interruption);
}

static void add_place(Buf *lines, const Task *task, const char *host_attribute)
{
    AUTO_BUF Buf slot = {0};
    buf_printf(&slot, "slot1@%s", task->node);
    line_store_value(lines, host_attribute, value_string(str_from(buf_cstr(&slot))));
}

static void take_report(void *context, const RunReport *given)
{
    Task *task = context;
    AUTO_BUF Buf attributes = {0};
    JournalEntry entry = {.report = *given};
    RunReport *report = &entry.report;
    if (report->kind == RUN_STARTED) {
        add_place(&attributes, task, "RemoteHost");
        line_store_value(&attributes, "SlurmJobId",
                         value_string(str_from(task_id_text(task->id).text)));
        line_store_value(&attributes, "PlimsollWaitReason", UNDEFINED_VALUE);
        report->attributes = buf_str(&attributes);
    } else if (report->kind == RUN_ENDED) {
        report->used_mib = report->used_mib ?: divide_up(task->page.usage.peak_bytes, MIB);
        report->claim_mib = task->claim_mib;
        task->has_doubt = ending_is_in_doubt(report);
    } else if (report->kind == RUN_ALIVE) {
        return; /* the claim is the record of the run */
    }
    buf_clear(&task->usage);
    journal_put(report->sequence ? &task->numbered : &task->usage, &entry);
    int64_t delay_ms = report->sequence ? NUMBERED_DELAY_MS : USAGE_DELAY_MS;
    task->publish_ms = MIN(task->publish_ms, clock_steady_ms() + delay_ms);
}

/* Each file repeats the numbered reports before it, so files may become visible in any order. */
static bool publish(Task *task, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    AUTO_BUF Buf text = {0};
    journal_put_header(&text);
    buf_add(&text, buf_str(&task->numbered));
    buf_add(&text, buf_str(&task->usage));
    const char *suffix = runner_is_busy(task->runner)
                             ? arena_printf(&arena, "%d", ++task->result_count)
                             : LAST_RESULT;
    bool ok = file_replace(spool_result_path(&arena, task->run, suffix), buf_str(&text), 0600,
                           FILE_ATOMIC, err);
    task->publish_ms = ok ? NEVER : clock_steady_ms() + WRITE_RETRY_MS;
    return ok;
}

static void follow_settings(Task *task)
{
    AUTO_ARENA Arena arena = {0};
    Str settings;
    Error ignored; /* the old ones stay in force */
    if (spool_read_settings(&arena, task->run.home, &settings, &ignored) &&
        keep_if_changed(&task->settings, settings))
        runner_configure(task->runner, settings, &ignored);
}

/* The task's order, with the node put into the slot's ad. */
static RunOrder placed_order(Task *task, Arena *arena)
{
    RunOrder order = order_get(&(WireReader){.rest = buf_str(&task->order)});
    AUTO_BUF Buf slot = {0};
    buf_add(&slot, order.slot_ad);
    add_place(&slot, task, "Name");
    line_store_value(&slot, "Machine", value_string(str_from(task->node)));
    order.slot_ad = arena_str(arena, buf_str(&slot));
    task->claim_mib = order.memory_mib;
    return order;
}

static void follow_amendment(Task *task, RunId run)
{
    AUTO_ARENA Arena arena = {0};
    Amendment amendment;
    if (!spool_read_amendment(&arena, task->run, &amendment))
        return;
    if (keep_if_changed(&task->order, amendment.order)) {
        RunOrder order = placed_order(task, &arena);
        runner_update(task->runner, &order);
    }
    if (amendment.stops && (!task->obeyed.stops || amendment.manner != task->obeyed.manner))
        runner_stop(task->runner, run, amendment.manner);
    task->obeyed = amendment;
}

static void watch_run(Task *task, RunId run)
{
    AUTO_ARENA Arena arena = {0};
    const char *live_path = spool_live_path(&arena, task->run.home, run);
    int64_t began_ms = clock_steady_ms(), look_ms = began_ms + spool_look_pause_ms(0);
    bool is_stopping = false;
    Error ignored; /* each of these writes is soon made again */
    while (runner_is_busy(task->runner)) {
        int64_t now_ms = clock_steady_ms();
        if (now_ms >= task->publish_ms)
            publish(task, &ignored);
        if (now_ms >= look_ms) {
            follow_settings(task);
            follow_amendment(task, run);
            file_replace(live_path, MAP_KEY(task->page), 0600, FILE_ATOMIC, &ignored);
            look_ms = now_ms + spool_look_pause_ms(now_ms - began_ms);
        }
        if (task->interruption.has_come && !is_stopping)
            runner_stop(task->runner, run, STOP_GENTLY);
        is_stopping = task->interruption.has_come;

        struct pollfd signals = {.fd = task->interruption.fd, .events = POLLIN};
        int64_t wait_ms = MIN(look_ms, task->publish_ms) - clock_steady_ms();
        runner_wait(task->runner, &signals, 1, (int)MAX(0, wait_ms));
        if (signals.revents)
            interruption_read(&task->interruption);
    }
    unlink(live_path);
}

static bool carry_out(Task *task, Error *err)
{
    AUTO_ARENA Arena arena = {0};
    Str first_order;
    if (!spool_read_order(&arena, task->run, &first_order, err))
        return err->code == ENOENT; /* the claim was won only as the batch was being removed */
    Amendment amendment;
    keep_if_changed(&task->order, spool_read_amendment(&arena, task->run, &amendment)
                                      ? amendment.order
                                      : first_order);
    buf_clear(&task->numbered);
    task->obeyed = (Amendment){0};
    task->publish_ms = NEVER;
    task->page.usage.peak_bytes = 0;
    follow_settings(task);

    RunOrder order = placed_order(task, &arena);
    runner_start(task->runner, &order);
    watch_run(task, order.run);

    /* Slurm's time limit ends this wait, if the disk stays full for so long. */
    while (!publish(task, err)) {
        if (err->code == ENOENT || task->interruption.has_come)
            return false;
        poll(&(struct pollfd){.fd = task->interruption.fd, .events = POLLIN}, 1, WRITE_RETRY_MS);
        interruption_read(&task->interruption);
    }
    return true;
}

static bool take_other_runs(Task *task, const BatchHead *head, int64_t until_ms, Error *err)
{
    AUTO_FREE bool *claimed = NULL;
    for (int64_t index = head->count - 1; index >= 0; index--) {
        interruption_read(&task->interruption);
        if (task->interruption.has_come || task->has_doubt || clock_steady_ms() >= until_ms)
            break;
        if (!claimed) {
            claimed = xcalloc((size_t)head->count, sizeof *claimed);
            spool_list_claims(task->run.home, task->run.batch, claimed, head->count);
            claimed[task->id.index] = true;
        }
        task->run.index = index;
        if (!claimed[index] && spool_claim(task->run, task->id, err) == CLAIM_WON &&
            !carry_out(task, err))
            return false;
    }
    return true;
}

/* A task whose own run has been taken does nothing, so the service can cancel it without harm. */
static bool take_runs(Task *task, const BatchHead *head, Error *err)
{
    int64_t until_ms = clock_steady_ms() + head->pack_ms;
    ClaimOutcome own = spool_claim(task->run, task->id, err);
    if (own != CLAIM_WON)
        return own == CLAIM_LOST || err->code == ENOENT;
    return carry_out(task, err) && take_other_runs(task, head, until_ms, err);
}

static bool make_runner(Task *task, Arena *arena, Error *err)
{
    RunnerHost host = {
        .site = allocation_site(
            arena, task->run.home,
            arena_printf(arena, "%s_%s", task->run.batch, task_id_text(task->id).text), true),
        .page = &task->page,
        .report = take_report,
        .was_interrupted = was_interrupted,
        .context = task,
    };
    Str settings;
    if (!spool_read_settings(arena, task->run.home, &settings, err))
        return false;
    buf_add(&task->settings, settings);
    task->runner = runner_new(&host, settings, err);
    return task->runner != NULL;
}

bool task_serve(const char *home, const char *batch, Error *err)
{
    Task task = {.node = allocation_node_name(), .page.version = ENGINE_FORMAT_VERSION};
    if (!str_to_int(str_from(getenv("SLURM_ARRAY_JOB_ID")), &task.id.array) ||
        !str_to_int(str_from(getenv("SLURM_ARRAY_TASK_ID")), &task.id.index))
        return fail(err, "this is not a task of a Slurm array");
    task.run = (SpooledRun){.home = home, .batch = batch, .index = task.id.index};

    AUTO_ARENA Arena arena = {0};
    BatchHead head;
    if (!spool_read_head(&arena, home, batch, &head, err)) /* other tasks may have done it all */
        return err->code == ENOENT && access(spool_path(&arena, home, SETTINGS_FILE), R_OK) == 0;
    if (task.id.index < 0 || task.id.index >= head.count)
        return fail(err, "the batch %s has no run for this task", batch);

    signal(SIGXFSZ, SIG_IGN);
    if (shape_role(head.shape) == TAKES_BACKLOGS)
        return worker_serve(task.run, task.id, err);
    bool ok = interruption_open(&task.interruption, err) && make_runner(&task, &arena, err) &&
              take_runs(&task, &head, err);
    runner_free(task.runner);
    fd_close(&task.interruption.fd);
    buf_free(&task.settings);
    buf_free(&task.order);
    buf_free(&task.numbered);
    buf_free(&task.usage);
    return ok;
}
