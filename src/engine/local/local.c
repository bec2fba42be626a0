/*
 * The local engine: a guard process for each run in progress, each reused for the next. A link
 * outlives its guard until the pool has committed all that the guard's journal says.
 */
#include "engine/local/local.h"

#include "engine/backend.h"
#include "engine/local/link.h"
#include "engine/settings.h"
#include "sys/clock.h"
#include "sys/folder.h"
#include "sys/path.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    TIDY_DELAY_MS = 250,
    SPARE_LIFE_MS = 10000, /* of an idle guard, other than the one that is kept warm */

    /* A guard that fails to start would fail again, so its run ends only after a pause. */
    FAILED_START_DELAY_MS = 1000,

    /* A guard that is stopped or starved greets nobody meanwhile, but its journal tells all. */
    BUSY_GREETING_WAIT_MS = 200,
    GREETING_WAIT_MS = 30000,
    FAREWELL_WAIT_MS = 1000,
};

typedef enum {
    GUARD_SERVING,
    GUARD_LEAVING,  /* told to go */
    GUARD_FAILED,   /* it never started, and its run has yet to be ended */
    GUARD_DEPARTED, /* its reports have been made, and await the commit */
} Presence;

typedef struct Local Local;

typedef struct {
    Local *local;
    Link *link;
    Presence presence;
    bool is_adopted; /* it has an earlier service's limits and version, so gets no further run */
    int64_t idle_since_ms;
    const char *failure; /* why it did not start, or NULL */
} Guard;

struct Local {
    Engine engine;
    char *home;
    const char *pool_home; /* NULL unless it is a worker's */
    Buf settings;
    Buf execute;
    VEC(Guard *) guards;
    Buf frame;
    Timer tidy, end_failed;
};

static void send_frame(Guard *guard)
{
    Link *link = guard->link;
    if (guard->presence != GUARD_SERVING)
        return;
    channel_queue(&link->channel, buf_str(&guard->local->frame));
    loop_want_write(guard->local->engine.host.loop, &link->watch, !channel_flush(&link->channel));
}

static Buf *begin_frame(Guard *guard, Request request)
{
    link_begin_request(guard->link, request, &guard->local->frame);
    return &guard->local->frame;
}

static void send_settings(Guard *guard)
{
    wire_put_str(begin_frame(guard, REQUEST_CONFIGURE), buf_str(&guard->local->settings));
    send_frame(guard);
}

static void send_order(Guard *guard, Request request, const RunOrder *order)
{
    link_occupy(guard->link, order->run, order->ticket);
    order_put(begin_frame(guard, request), order);
    send_frame(guard);
}

static void send_commit(Guard *guard)
{
    if (guard->link->told == guard->link->committed)
        return;
    begin_frame(guard, REQUEST_FORGET);
    send_frame(guard);
}

static bool is_spare(const Guard *guard)
{
    return guard->presence == GUARD_SERVING && !guard->link->busy && !guard->is_adopted;
}

static bool is_settled(const Guard *guard)
{
    return guard->link->committed == guard->link->reported;
}

/* Follows the guard's state through an entry. Returns whether the pool has yet to hear of it. */
static bool follow_entry(Guard *guard, const JournalEntry *entry)
{
    Link *link = guard->link;
    if (entry->serial && entry->serial <= link->reported)
        return false;
    if (entry->report.kind == RUN_ENDED && run_id_equal(entry->report.run, link->run)) {
        link->busy = false;
        guard->idle_since_ms = clock_steady_ms();
    }
    return entry->report.kind != RUN_ALIVE;
}

static void report_entries(Guard *guard, Str entries)
{
    for (JournalEntry entry; journal_take(&entries, &entry);) {
        if (!follow_entry(guard, &entry))
            continue;
        engine_report(&guard->local->engine, &entry.report);
        guard->link->reported = MAX(guard->link->reported, entry.serial);
    }
}

static void report_journal(Guard *guard, Str journal)
{
    Error ignored; /* the version was checked when the guard was found */
    if (journal_take_header(&journal, &ignored))
        report_entries(guard, journal);
}

static void report_frames(Guard *guard)
{
    Link *link = guard->link;
    for (Str frame; channel_next(&link->channel, &frame); link->greeted = true)
        (link->greeted ? report_entries : report_journal)(guard, frame);
}

/* The ending of the run that a guard had when it went. Its texts live in `arena`. */
static RunReport loss_of_run(Guard *guard, Arena *arena)
{
    Link *link = guard->link;
    Str words = guard->failure ? str_from(guard->failure) : link_read_log(link, arena);
    const char *reason =
        words.len ? arena_printf(arena, "The job's guard failed: " STR_FMT, STR_ARG(words))
                  : "The job's guard was killed";
    engine_log(&guard->local->engine, "job %s: %s", job_id_text(link->run.job).text, reason);
    link->busy = false;
    return ending_without_guard(link->run, arena_str(arena, buf_str(&link->ticket)), ENDED_BY_LOSS,
                                reason);
}

static void forget_guard(Local *local, size_t index)
{
    link_free(local->guards.items[index]->link);
    free(local->guards.items[index]);
    VEC_REMOVE(&local->guards, index);
}

/* Reports what a guard that has gone left unsaid. */
static void settle_departure(Guard *guard)
{
    AUTO_ARENA Arena arena = {0};
    link_clear_remains(guard->link, buf_cstr(&guard->local->execute));
    Str journal;
    Error err;
    if (link_read_journal(guard->link, &arena, &journal, &err))
        report_journal(guard, journal);
    else
        engine_log(&guard->local->engine, "%s", err.message);
    if (guard->link->busy) {
        RunReport loss = loss_of_run(guard, &arena);
        engine_report(&guard->local->engine, &loss);
        guard->link->reported++;
    }
    guard->presence = GUARD_DEPARTED;
    loop_arm(guard->local->engine.host.loop, &guard->local->tidy, TIDY_DELAY_MS);
}

static void end_failed_runs(void *context)
{
    Local *local = context;
    for (size_t i = 0; i < local->guards.count; i++) {
        if (local->guards.items[i]->presence == GUARD_FAILED)
            settle_departure(local->guards.items[i]);
    }
}

static void mark_failed(Guard *guard)
{
    Local *local = guard->local;
    guard->presence = GUARD_FAILED;
    if (!local->end_failed.armed)
        loop_arm(local->engine.host.loop, &local->end_failed, FAILED_START_DELAY_MS);
}

static void hear_guard(void *context)
{
    Guard *guard = context;
    Link *link = guard->link;
    Loop *loop = guard->local->engine.host.loop;
    loop_want_write(loop, &link->watch, !channel_flush(&link->channel));
    channel_fill(&link->channel);
    report_frames(guard);
    if (!link->channel.ended)
        return;

    loop_unwatch(loop, &link->watch);
    channel_close(&link->channel);
    guard->presence = GUARD_LEAVING;
    if (link->child && !link->reported && link_read_log(link, &link->arena).len)
        mark_failed(guard);
    else
        settle_departure(guard);
}

static Guard *add_guard(Local *local, const char *name)
{
    Guard *guard = xcalloc(1, sizeof *guard);
    *guard = (Guard){
        .local = local, .link = link_new(local->home, name), .idle_since_ms = clock_steady_ms()};
    VEC_PUSH(&local->guards, guard);
    return guard;
}

static bool begin_serving(Guard *guard, Error *err)
{
    Link *link = guard->link;
    link->watch = (Watch){.fd = link->channel.fd, .ready = hear_guard, .context = guard};
    if (!loop_watch(guard->local->engine.host.loop, &link->watch, err))
        return false;
    guard->presence = GUARD_SERVING;
    send_settings(guard);
    return true;
}

/* A guard that has nothing to do, started if need be. If that fails, so will its run. */
static Guard *spare_guard(Local *local)
{
    VEC_EACH(each, &local->guards) {
        if (is_spare(*each))
            return *each;
    }
    Guard *guard = add_guard(local, NULL);
    Error err;
    if (!link_spawn(guard->link, local->pool_home, &err) || !begin_serving(guard, &err)) {
        channel_close(&guard->link->channel);
        guard->failure = arena_cstr(&guard->link->arena, str_from(err.message));
        mark_failed(guard);
    }
    return guard;
}

/* A guard goes when its service has, unless it has a job. */
static void dismiss(Guard *guard)
{
    send_commit(guard);
    shutdown(guard->link->channel.fd, SHUT_WR);
    guard->presence = GUARD_LEAVING;
}

static void forget_departed(Local *local)
{
    for (size_t i = local->guards.count; i-- > 0;) {
        const Guard *guard = local->guards.items[i];
        if (guard->presence != GUARD_DEPARTED || !is_settled(guard))
            continue;
        link_remove_folder(guard->link);
        forget_guard(local, i);
    }
}

static void tidy(void *context)
{
    Local *local = context;
    forget_departed(local);
    size_t spare_count = 0;
    VEC_EACH(each, &local->guards) {
        Guard *guard = *each;
        send_commit(guard);
        if (guard->is_adopted && guard->presence == GUARD_SERVING && !guard->link->busy &&
            is_settled(guard))
            dismiss(guard);
        if (!is_spare(guard) || !is_settled(guard) || ++spare_count == 1)
            continue;
        if (clock_steady_ms() - guard->idle_since_ms >= SPARE_LIFE_MS)
            dismiss(guard);
        else
            loop_arm(local->engine.host.loop, &local->tidy, SPARE_LIFE_MS);
    }
}

static Guard *find_guard(const Local *local, RunId run)
{
    VEC_EACH(each, &local->guards) {
        if ((*each)->link->busy && run_id_equal((*each)->link->run, run))
            return *each;
    }
    return NULL;
}

static void local_start(Engine *engine, const RunOrder *order)
{
    send_order(spare_guard((Local *)engine), REQUEST_START, order);
}

static void local_update(Engine *engine, const RunOrder *order)
{
    Guard *guard = find_guard((Local *)engine, order->run);
    if (guard)
        send_order(guard, REQUEST_UPDATE, order);
}

static void local_stop(Engine *engine, RunId run, StopManner manner)
{
    Guard *guard = find_guard((Local *)engine, run);
    if (!guard)
        return;
    Buf *frame = begin_frame(guard, REQUEST_STOP);
    run_id_put(frame, run);
    wire_put_int(frame, manner);
    send_frame(guard);
}

static void local_set_lease(Engine *engine, RunId run, LeaseOrder order)
{
    Guard *guard = find_guard((Local *)engine, run);
    if (!guard)
        return;
    Buf *frame = begin_frame(guard, REQUEST_LEASE);
    run_id_put(frame, run);
    wire_put_int(frame, order.lease_mib);
    wire_put_int(frame, order.room_mib);
    wire_put_int(frame, order.is_shrink);
    send_frame(guard);
}

/* A busy guard hears of the commit with its next order, and any other when the engine tidies. */
static void local_committed(Engine *engine)
{
    Local *local = (Local *)engine;
    bool changed = false;
    VEC_EACH(each, &local->guards) {
        Link *link = (*each)->link;
        changed |= link->committed != link->reported;
        link->committed = link->reported;
    }
    forget_departed(local); /* now, or services that die young would pile them up for the next */
    if (changed)
        loop_arm(engine->host.loop, &local->tidy, TIDY_DELAY_MS);
}

bool local_take_settings(Engine *engine, Str bytes, Error *err)
{
    Local *local = (Local *)engine;
    AUTO_ARENA Arena arena = {0};
    RunSettings settings;
    if (!settings_decode(&settings, &arena, bytes, err))
        return false;
    if (!engine->meter.name && !meter_prepare(settings.meter, &engine->meter, err))
        return false;
    buf_clear(&local->execute);
    buf_add_cstr(&local->execute, settings.execute);
    buf_clear(&local->settings);
    buf_add(&local->settings, bytes);
    VEC_EACH(each, &local->guards)
        send_settings(*each);
    return true;
}

static bool local_configure(Engine *engine, const Config *config, Str machine_ad, Error *err)
{
    AUTO_BUF Buf bytes = {0};
    return settings_encode(&bytes, config, machine_ad, err) &&
           local_take_settings(engine, buf_str(&bytes), err);
}

static bool shows_run_in_progress(Str journal)
{
    Error ignored;
    bool in_progress = false;
    if (!journal_take_header(&journal, &ignored))
        return false;
    for (JournalEntry entry; journal_take(&journal, &entry);)
        in_progress = entry.report.kind != RUN_ENDED;
    return in_progress;
}

/* What a guard of an earlier service has to tell: its greeting, or else its journal. */
static bool find_backlog(Guard *guard, Arena *arena, Str *backlog, Error *err)
{
    Link *link = guard->link;
    for (int64_t waited_ms = 0;; waited_ms += BUSY_GREETING_WAIT_MS) {
        Str greeting;
        link->greeted = link->channel.fd >= 0 &&
                        link_await(link, clock_steady_ms() + BUSY_GREETING_WAIT_MS, &greeting);
        if (link->greeted) {
            *backlog = arena_str(arena, greeting);
            return true;
        }
        if (link->channel.ended)
            channel_close(&link->channel);
        if (!link_read_journal(link, arena, backlog, err))
            return false;
        if (link->channel.fd < 0 || shows_run_in_progress(*backlog) ||
            waited_ms >= GREETING_WAIT_MS)
            return true;
    }
}

/* Adds the guard's reports to `reports`, which lives in `arena`, and gives its last serial. */
static int64_t gather_backlog(Guard *guard, Str entries, Arena *arena, RunReports *reports)
{
    Link *link = guard->link;
    int64_t serial = 0;
    for (JournalEntry entry; journal_take(&entries, &entry);) {
        if (entry.report.kind == RUN_ALIVE)
            link_occupy(link, entry.report.run, entry.report.ticket);
        if (follow_entry(guard, &entry))
            VEC_PUSH_IN(arena, reports, entry.report);
        serial = MAX(serial, entry.serial);
    }
    bool is_gone = link->channel.fd < 0;
    if (is_gone)
        link_clear_remains(link, buf_cstr(&guard->local->execute));
    if (link->busy && is_gone) {
        VEC_PUSH_IN(arena, reports, loss_of_run(guard, arena));
        return serial + 1;
    }
    if (link->busy)
        VEC_PUSH_IN(arena, reports,
                    sign_of_life(link->run, arena_str(arena, buf_str(&link->ticket))));
    return serial;
}

static bool local_recover(Engine *engine, Error *err)
{
    Local *local = (Local *)engine;
    AUTO_ARENA Arena arena = {0};
    StrVec names = {0};
    if (!folder_list(&arena, path_join(&arena, local->home, GUARDS_FOLDER), &names, err) &&
        err->code != ENOENT)
        return false;
    VEC_EACH(name, &names) {
        Guard *guard = add_guard(local, name->ptr);
        guard->presence = GUARD_LEAVING;
        guard->is_adopted = true;
        if (!link_reconnect(guard->link, err))
            return false;
    }

    RunReports reports = {0};
    int64_t *serials = ARENA_ARRAY(&arena, int64_t, names.count);
    for (size_t i = 0; i < names.count; i++) {
        Guard *guard = local->guards.items[i];
        Str backlog;
        if (!find_backlog(guard, &arena, &backlog, err) || !journal_take_header(&backlog, err))
            return fail_context(err, NO_ORIGIN, "cannot take over %s", guard->link->folder);
        serials[i] = gather_backlog(guard, backlog, &arena, &reports);
        if (guard->link->channel.fd >= 0 && !begin_serving(guard, err))
            return false;
    }
    engine_replay(engine, &reports);

    for (size_t i = 0; i < names.count; i++) {
        Guard *guard = local->guards.items[i];
        guard->link->reported = serials[i];
        if (guard->presence == GUARD_SERVING)
            report_frames(guard);
        else
            guard->presence = GUARD_DEPARTED;
    }
    spare_guard(local);
    loop_arm(engine->host.loop, &local->tidy, TIDY_DELAY_MS);
    return true;
}

static void local_close(Engine *engine)
{
    Local *local = (Local *)engine;
    Loop *loop = engine->host.loop;
    forget_departed(local);
    VEC_EACH(each, &local->guards) {
        if ((*each)->presence == GUARD_SERVING)
            dismiss(*each);
    }
    int64_t deadline_ms = clock_steady_ms() + FAREWELL_WAIT_MS;
    while (local->guards.count) {
        Link *link = VEC_LAST(&local->guards)->link;
        if (link->channel.fd >= 0) {
            loop_unwatch(loop, &link->watch);
            for (Str unheard; !link->busy && link_await(link, deadline_ms, &unheard);)
                continue;
        }
        forget_guard(local, local->guards.count - 1);
    }
    if (engine->meter.name)
        meter_release();
    loop_disarm(loop, &local->tidy);
    loop_disarm(loop, &local->end_failed);
    VEC_FREE(&local->guards);
    buf_free(&local->settings);
    buf_free(&local->execute);
    buf_free(&local->frame);
    free(local->home);
    free(local);
}

static const EngineMethods local_methods = {
    .close = local_close,
    .configure = local_configure,
    .recover = local_recover,
    .start = local_start,
    .stop = local_stop,
    .update = local_update,
    .set_lease = local_set_lease,
    .committed = local_committed,
};

Engine *engine_open_local(const EngineHost *host)
{
    Local *local = xcalloc(1, sizeof *local);
    *local = (Local){.engine = {.methods = &local_methods, .host = *host},
                     .home = xstrdup(host->home),
                     .tidy = {.due = tidy, .context = local},
                     .end_failed = {.due = end_failed_runs, .context = local}};
    return &local->engine;
}

Engine *local_open_on_node(const EngineHost *host, const char *pool_home)
{
    Engine *engine = engine_open_local(host);
    ((Local *)engine)->pool_home = pool_home;
    return engine;
}
