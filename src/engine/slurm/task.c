#include "engine/slurm/task.h"

#include "classad/lines.h"
#include "engine/journal.h"
#include "engine/run/invocation.h"
#include "engine/run/runner.h"
#include "engine/slurm/spool.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/file.h"
#include "sys/identity.h"
#include "sys/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    /* A short run leaves one result file, and a long one writes seldom. */
    NUMBERED_DELAY_MS = 250,
    USAGE_DELAY_MS = 5000,
    WRITE_RETRY_MS = 1000,

    /* The spool is looked at after a twentieth of the run's age, within these bounds. */
    LOOK_SOONEST_MS = 250,
    LOOK_LATEST_MS = 5000,
    LOOKS_PER_AGE = 20,

    /* Slurm sends SIGCONT to all of a job's processes just before it sends them SIGTERM. */
    WARNING_MS = 1000,
};

#define NEVER INT64_MAX

typedef struct {
    TaskId id;
    const char *node;
    Runner *runner;
    LivePage page;
    Buf settings;
    int signal_fd;
    int64_t warned_ms;
    bool interrupted;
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

static void read_signals(Task *task)
{
    for (struct signalfd_siginfo info; read(task->signal_fd, &info, sizeof info) > 0;) {
        if (info.ssi_signo == SIGCONT)
            task->warned_ms = clock_steady_ms();
        else
            task->interrupted = true;
    }
}

/* A job that Slurm stops may well exit, even with 0, before the same signal has reached us. */
static bool was_interrupted(void *context)
{
    Task *task = context;
    read_signals(task);
    int64_t left_ms = task->warned_ms + WARNING_MS - clock_steady_ms();
    if (!task->interrupted && left_ms > 0) {
        poll(&(struct pollfd){.fd = task->signal_fd, .events = POLLIN}, 1, (int)left_ms);
        read_signals(task);
    }
    return task->interrupted;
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

/* Returns whether `kept` was something else. */
static bool keep_if_changed(Buf *kept, Str bytes)
{
    if (str_equal(buf_str(kept), bytes))
        return false;
    buf_clear(kept);
    buf_add(kept, bytes);
    return true;
}

static bool read_settings(const char *home, Arena *arena, Str *settings, Error *err)
{
    return file_read(arena, spool_path(arena, home, SETTINGS_FILE), SPOOL_FILE_LIMIT_BYTES,
                     settings, err);
}

static void follow_settings(Task *task)
{
    AUTO_ARENA Arena arena = {0};
    Str settings;
    Error ignored; /* the old ones stay in force */
    if (read_settings(task->run.home, &arena, &settings, &ignored) &&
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
    int64_t began_ms = clock_steady_ms(), look_ms = began_ms + LOOK_SOONEST_MS;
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
            int64_t pause_ms = (now_ms - began_ms) / LOOKS_PER_AGE;
            look_ms = now_ms + MAX(LOOK_SOONEST_MS, MIN(pause_ms, LOOK_LATEST_MS));
        }
        if (task->interrupted && !is_stopping)
            runner_stop(task->runner, run, STOP_GENTLY);
        is_stopping = task->interrupted;

        struct pollfd signals = {.fd = task->signal_fd, .events = POLLIN};
        int64_t wait_ms = MIN(look_ms, task->publish_ms) - clock_steady_ms();
        runner_wait(task->runner, &signals, 1, (int)MAX(0, wait_ms));
        if (signals.revents)
            read_signals(task);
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
        if (err->code == ENOENT || task->interrupted)
            return false;
        poll(&(struct pollfd){.fd = task->signal_fd, .events = POLLIN}, 1, WRITE_RETRY_MS);
        read_signals(task);
    }
    return true;
}

static bool take_other_runs(Task *task, const BatchHead *head, int64_t until_ms, Error *err)
{
    AUTO_FREE bool *claimed = NULL;
    for (int64_t index = head->count - 1; index >= 0; index--) {
        read_signals(task);
        if (task->interrupted || task->has_doubt || clock_steady_ms() >= until_ms)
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

static const char *node_temporary_folder(void)
{
    static const char *const variables[] = {"SLURM_TMPDIR", "TMPDIR"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *folder = getenv(variables[i]);
        if (folder && folder[0] == '/' && access(folder, W_OK) == 0)
            return folder;
    }
    return "/tmp";
}

static bool make_runner(Task *task, Arena *arena, Error *err)
{
    static const char *const allocation_variables[] = {
        "SLURM", "CUDA_VISIBLE_DEVICES=", "GPU_DEVICE_ORDINAL=", "ROCR_VISIBLE_DEVICES=", NULL};
    RunnerHost host = {
        .site = {.home = task->run.home,
                 .node_folder = node_temporary_folder(),
                 .name =
                     arena_printf(arena, "%s_%s", task->run.batch, task_id_text(task->id).text)},
        .page = &task->page,
        .report = take_report,
        .was_interrupted = was_interrupted,
        .context = task,
    };
    inherit_variables(arena, allocation_variables, &host.site.variables);
    Str settings;
    if (!read_settings(task->run.home, arena, &settings, err))
        return false;
    buf_add(&task->settings, settings);
    task->runner = runner_new(&host, settings, err);
    return task->runner != NULL;
}

static bool catch_signals(Task *task, Error *err)
{
    signal(SIGXFSZ, SIG_IGN);
    task->signal_fd = signals_open(SIGNALS(SIGTERM, SIGCONT), err);
    return task->signal_fd >= 0;
}

bool task_serve(const char *home, const char *batch, Error *err)
{
    Task task = {.node = getenv("SLURMD_NODENAME") ?: host_name(),
                 .page.version = ENGINE_FORMAT_VERSION,
                 .warned_ms = -WARNING_MS,
                 .signal_fd = -1};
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

    bool ok = catch_signals(&task, err) && make_runner(&task, &arena, err) &&
              take_runs(&task, &head, err);
    runner_free(task.runner);
    fd_close(&task.signal_fd);
    buf_free(&task.settings);
    buf_free(&task.order);
    buf_free(&task.numbered);
    buf_free(&task.usage);
    return ok;
}
