#include "engine/local/slot.h"

#include "engine/allocation.h"
#include "engine/codec.h"
#include "engine/local/backlog.h"
#include "engine/local/protocol.h"
#include "engine/run/runner.h"
#include "sys/channel.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* RUN_STARTED waits this long, so that a trivial job costs the service one wake-up. */
    STARTED_DELAY_MS = 4,

    /* With no service to ask, a job that wants memory stays paused for this long. */
    PATIENCE_MS = 30000,

    JOURNAL_RETRY_MS = 1000,
};

#define NEVER INT64_MAX

typedef struct {
    RunnerHost host;
    Runner *runner; /* NULL until the first settings have come */
    Backlog backlog;
    Channel channel;
    Buf outbox;   /* entries for the next frame */
    Buf question; /* the RUN_WANTS_MEMORY that has had no answer */
    RunId run;
    Interruption interruption; /* only a worker's guard has it */
    int64_t send_ms, give_up_ms;
} Slot;

static bool is_connected(const Slot *slot)
{
    return slot->channel.fd >= 0;
}

static bool is_busy(const Slot *slot)
{
    return slot->runner && runner_is_busy(slot->runner);
}

/* A report is in the journal before the service can see it. */
static void send_reports(Slot *slot)
{
    bool written = backlog_write(&slot->backlog);
    slot->send_ms = written ? NEVER : clock_steady_ms() + JOURNAL_RETRY_MS;
    if (is_connected(slot) && slot->outbox.len) {
        channel_queue(&slot->channel, buf_str(&slot->outbox));
        channel_flush(&slot->channel);
    }
    buf_clear(&slot->outbox);
}

static void drop_question(Slot *slot)
{
    buf_clear(&slot->question);
    slot->give_up_ms = NEVER;
}

static void take_report(void *context, const RunReport *report)
{
    Slot *slot = context;
    JournalEntry unnumbered = {.report = *report};
    slot->run = report->run;
    if (report->kind == RUN_ALIVE)
        backlog_add(&slot->backlog, report);
    else if (report->sequence)
        buf_add(&slot->outbox, backlog_add(&slot->backlog, report));
    else
        journal_put(&slot->outbox, &unnumbered);

    if (report->kind == RUN_WANTS_MEMORY || report->kind == RUN_ENDED)
        drop_question(slot);
    if (report->kind == RUN_WANTS_MEMORY)
        journal_put(&slot->question, &unnumbered);

    if (report->kind == RUN_STARTED)
        slot->send_ms = clock_steady_ms() + STARTED_DELAY_MS;
    else
        send_reports(slot);
}

static bool configure(Slot *slot, Str settings, Error *err)
{
    if (slot->runner)
        return runner_configure(slot->runner, settings, err);
    slot->runner = runner_new(&slot->host, settings, err);
    return slot->runner != NULL;
}

static void take_order(Slot *slot, Request request, const RunOrder *order)
{
    if (request == REQUEST_START) {
        runner_start(slot->runner, order);
    } else if (run_id_equal(order->run, slot->run)) {
        drop_question(slot);
        runner_update(slot->runner, order);
    }
}

static bool take_request(Slot *slot, Str frame, Error *err)
{
    WireReader reader = {.rest = frame};
    Request request = (Request)wire_get_bounded(&reader, 0, REQUEST_LEASE);
    backlog_commit(&slot->backlog, wire_get_int(&reader));
    if (request == REQUEST_CONFIGURE)
        return configure(slot, wire_get_str(&reader), err);
    if (!slot->runner || (request == REQUEST_START && is_busy(slot)))
        return fail(err, "the service has sent a request out of turn");

    if (request == REQUEST_FORGET) {
        backlog_compact(&slot->backlog);
    } else if (request == REQUEST_STOP) {
        RunId run = run_id_get(&reader);
        if (run_id_equal(run, slot->run))
            drop_question(slot);
        runner_stop(slot->runner, run, (StopManner)wire_get_bounded(&reader, 0, STOP_NO_MEMORY));
    } else if (request == REQUEST_LEASE) {
        RunId run = run_id_get(&reader);
        LeaseOrder order = {.lease_mib = wire_get_bounded(&reader, 0, TIB)};
        order.room_mib = wire_get_bounded(&reader, 0, TIB);
        order.is_shrink = wire_get_int(&reader);
        runner_set_lease(slot->runner, run, order);
    } else {
        RunOrder order = order_get(&reader);
        if (!reader.broken)
            take_order(slot, request, &order);
    }
    return !reader.broken || fail(err, "the service has sent a request that makes no sense");
}

static bool talk(Slot *slot, Error *err)
{
    channel_flush(&slot->channel);
    channel_fill(&slot->channel);
    for (Str frame; channel_next(&slot->channel, &frame);) {
        if (!take_request(slot, frame, err))
            return false;
    }
    if (!slot->channel.ended)
        return true;
    channel_close(&slot->channel);

    /* Nobody would hear of its end, and the pool will run it again. */
    if (slot->host.site.node_folder && is_busy(slot))
        runner_stop(slot->runner, slot->run, STOP_AT_ONCE);
    return true;
}

static bool greet_next_service(Slot *slot)
{
    int fd = socket_accept(GUARD_LISTEN_FD);
    if (fd < 0)
        return false;
    send_reports(slot);
    slot->channel.fd = fd;
    slot->give_up_ms = NEVER;

    AUTO_BUF Buf greeting = {0};
    backlog_format(&slot->backlog, &greeting);
    channel_queue(&slot->channel, buf_str(&greeting));
    if (slot->question.len)
        channel_queue(&slot->channel, buf_str(&slot->question));
    channel_flush(&slot->channel);
    if (slot->runner)
        runner_report_lease(slot->runner);
    return true;
}

/* Does what is due, and gives the time until the next thing is, as poll takes it. */
static int meet_deadlines(Slot *slot)
{
    int64_t now_ms = clock_steady_ms();
    if (slot->send_ms <= now_ms)
        send_reports(slot);
    if (slot->question.len && !is_connected(slot) && slot->give_up_ms == NEVER) {
        slot->give_up_ms = now_ms + PATIENCE_MS;
        runner_set_lease(slot->runner, slot->run, (LeaseOrder){0}); /* its room may be another's */
    }
    if (slot->give_up_ms <= now_ms) {
        drop_question(slot);
        runner_stop(slot->runner, slot->run, STOP_NO_MEMORY);
    }
    int64_t next_ms = MIN(slot->send_ms, slot->give_up_ms);
    return next_ms == NEVER ? -1 : (int)MAX(0, next_ms - now_ms);
}

/* It stays for a result that is only in its memory, as on a full disk. */
static bool is_needed(const Slot *slot)
{
    return is_connected(slot) || is_busy(slot) ||
           (slot->backlog.unwritten.len && slot->backlog.uncommitted.len);
}

static bool serve(Slot *slot, Error *err)
{
    while (is_needed(slot) || greet_next_service(slot)) {
        int timeout_ms = meet_deadlines(slot);
        struct pollfd source = {.fd = is_connected(slot) ? slot->channel.fd : GUARD_LISTEN_FD,
                                .events = POLLIN | (slot->channel.out.len ? POLLOUT : 0)};
        if (slot->runner)
            runner_wait(slot->runner, &source, 1, timeout_ms);
        else
            poll(&source, 1, timeout_ms);

        if (source.revents && !is_connected(slot))
            greet_next_service(slot);
        else if (source.revents && !talk(slot, err))
            return false;
    }
    return true;
}

static bool was_interrupted(void *context)
{
    return interruption_await(&((Slot *)context)->interruption);
}

bool slot_serve(const char *home, const char *name, const char *pool_home, Error *err)
{
    pid_t parent = getppid();
    spawn_name_self();
    signal(SIGXFSZ, SIG_IGN);
    if (fcntl(GUARD_LISTEN_FD, F_SETFD, FD_CLOEXEC) != 0)
        return fail(err, "only the pool's service can start a guard");
    closefrom(GUARD_LISTEN_FD + 1);

    AUTO_ARENA Arena arena = {0};
    const char *folder = arena_printf(&arena, "%s/" GUARDS_FOLDER "/%s", home, name);
    const char *page_path = live_page_path(&arena, home, name);
    Slot slot = {.channel.fd = -1, .send_ms = NEVER, .give_up_ms = NEVER};
    slot.host = (RunnerHost){
        .site = pool_home ? allocation_site(&arena, pool_home, name, false)
                          : (GuardSite){.home = home, .name = name},
        .was_interrupted = pool_home ? was_interrupted : NULL,
        .report = take_report,
        .context = &slot,
    };
    bool ok = (!pool_home || interruption_open(&slot.interruption, err)) &&
              backlog_open(&slot.backlog, path_join(&arena, folder, GUARD_JOURNAL), err) &&
              (slot.host.page = live_page_map(page_path, err)) && serve(&slot, err);

    runner_free(slot.runner);
    live_page_unmap(slot.host.page);
    unlink(page_path);
    Error ignored; /* the next service clears what is left */
    bool is_orphan = pool_home && getppid() != parent;
    if (is_orphan || (ok && !slot.backlog.uncommitted.len))
        folder_remove(folder, &ignored);

    /* The last guard of a worker that was killed clears that worker's folder. */
    if (is_orphan && rmdir(path_folder(&arena, folder)) == 0)
        folder_remove(home, &ignored);
    backlog_close(&slot.backlog);
    channel_close(&slot.channel);
    buf_free(&slot.outbox);
    buf_free(&slot.question);
    return ok;
}
