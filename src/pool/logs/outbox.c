#include "pool/logs/outbox.h"

#include "eventlog/reader.h"
#include "eventlog/writer.h"
#include "pool/logs/log_writer.h"
#include "sys/clock.h"

#include <errno.h>

enum {
    ROUND_ROWS = 256,
    ROUND_BYTES = 1 << 20,
    RETRY_REST_FACTOR = 10, /* of the time that the last retry took */
    LONGEST_REST_MS = 3000,
    HOUR_MS = 3600 * 1000,
    LONGEST_WAIT_MS = 7 * 24 * HOUR_MS,
};

typedef struct {
    char *path;
    Buf events;
} LogDelivery;

/* A log whose events are not simply written as they come. */
typedef struct {
    char *path;
    int code;            /* why its first row could not be written; or 0 */
    bool is_waiting;     /* for the next retry */
    bool may_be_written; /* its first row, whole or in part */
    int64_t piped_bytes; /* of its first row */
    int64_t written_end; /* of the rows before that */
    int64_t stored_end;  /* the least that it will measure when all its rows are written */
    int64_t latest_ms;   /* the date of its latest events, as far as is known */
} Backlog;

/* Rows that go to the writer together, no two of them for one log. */
typedef struct {
    Arena arena;
    VEC(OutboxRow) rows;
    Map paths;
    size_t bytes;
} Round;

struct Outbox {
    Map batches;    /* of events that are not yet in the store, by path */
    int64_t passed; /* the last row that has been delivered, or left to wait */
    bool is_new;  /* the rows in the store are an earlier service's, which may have written them */
    Map backlogs; /* by path */
    int64_t retry_ms;
    LogWriter writer;
};

Outbox *outbox_new(void)
{
    Outbox *outbox = xcalloc(1, sizeof *outbox);
    outbox->is_new = true;
    return outbox;
}

static void free_batches(Outbox *outbox)
{
    MAP_EACH(entry, &outbox->batches) {
        LogDelivery *batch = entry->value;
        buf_free(&batch->events);
        free(batch->path);
        free(batch);
    }
    map_free(&outbox->batches);
}

/* Keeps only those that wait, if any are to be kept. */
static void free_backlogs(Outbox *outbox, bool keeps_waiting)
{
    Map kept = {0};
    MAP_EACH(entry, &outbox->backlogs) {
        Backlog *backlog = entry->value;
        if (keeps_waiting && backlog->is_waiting) {
            map_put(&kept, entry->key, backlog);
        } else {
            free(backlog->path);
            free(backlog);
        }
    }
    map_free(&outbox->backlogs);
    outbox->backlogs = kept;
}

void outbox_free(Outbox *outbox)
{
    free_batches(outbox);
    free_backlogs(outbox, false);
    log_writer_close(&outbox->writer);
    free(outbox);
}

void outbox_dismiss_writer(Outbox *outbox)
{
    log_writer_close(&outbox->writer);
}

static Buf *batch_for(Outbox *outbox, const char *path)
{
    LogDelivery *batch = map_get(&outbox->batches, str_from(path));
    if (!batch) {
        batch = xcalloc(1, sizeof *batch);
        batch->path = xstrdup(path);
        map_put(&outbox->batches, str_from(batch->path), batch);
    }
    return &batch->events;
}

void outbox_add(Outbox *outbox, const char *path, const Event *event, EventLogFormat format)
{
    event_write(batch_for(outbox, path), event, format);
}

void outbox_add_text(Outbox *outbox, const char *path, Str text)
{
    buf_add(batch_for(outbox, path), text);
}

/* By the header of EVENT_LOG, HTCondor's readers tell a new file from the one that they were in. */
static void begin_event_log(Buf *events, EventLogFormat format)
{
    AUTO_BUF Buf header = {0};
    AUTO_BUF Buf whole = {0};
    Event event = {.kind = EVENT_GENERIC, .job = {-1, -1}, .epoch_ms = clock_epoch_ms()};
    buf_printf(&header,
               "Global JobLog: ctime=%lld id=%llx sequence=1 size=0 events=0 offset=0 event_off=0 "
               "max_rotation=0 creator_name=<>",
               (long long)event.epoch_ms / 1000, (unsigned long long)event.epoch_ms);
    event.text = buf_str(&header);
    event_write(&whole, &event, format);
    buf_add(&whole, buf_str(events));
    buf_clear(events);
    buf_add(events, buf_str(&whole));
}

static Backlog *backlog_of(Outbox *outbox, Str path)
{
    Backlog *backlog = map_get(&outbox->backlogs, path);
    if (!backlog) {
        backlog = xmalloc(sizeof *backlog);
        *backlog = (Backlog){.path = xstrdup(path.ptr), .may_be_written = outbox->is_new};
        map_put(&outbox->backlogs, str_from(backlog->path), backlog);
    }
    return backlog;
}

static Backlog *put_off(Pool *pool, const LogTask *task)
{
    Backlog *backlog = backlog_of(pool->outbox, task->path);
    if (!backlog->code)
        pool_log(pool, "events are waiting: cannot write %s: %s", task->path.ptr,
                 strerror(task->code));
    backlog->code = task->code;
    backlog->is_waiting = true;
    return backlog;
}

void outbox_store(Pool *pool)
{
    Outbox *outbox = pool->outbox;
    if (outbox->batches.count == 0)
        return;
    AUTO_FREE LogTask *measures = xcalloc(outbox->batches.count, sizeof *measures);
    size_t count = 0;
    MAP_EACH(entry, &outbox->batches) {
        if (!map_get(&outbox->backlogs, entry->key))
            measures[count++].path = entry->key;
    }
    log_writer_run(&outbox->writer, pool->host.home, measures, count);

    const LogTask *measure = measures;
    MAP_EACH(entry, &outbox->batches) {
        LogDelivery *batch = entry->value;
        OutboxRow row = {.path = entry->key};
        Backlog *backlog = map_get(&outbox->backlogs, row.path);
        if (!backlog) {
            row.log_bytes = measure->end;
            backlog = measure->code ? put_off(pool, measure) : NULL;
            measure++;
            if (!backlog && !row.log_bytes &&
                strcmp(batch->path, pool->settings->event_log ?: "") == 0)
                begin_event_log(&batch->events, pool->settings->event_log_format);
        }
        row.events = buf_str(&batch->events);
        if (backlog) {
            row.log_bytes = backlog->stored_end;
            backlog->stored_end += (int64_t)row.events.len;
            backlog->latest_ms = clock_epoch_ms();
        }
        store_put_outbox(pool->store, &row);
    }
    free_batches(outbox);
}

static int64_t date_of_ms(const OutboxRow *row)
{
    Event event;
    Error none;
    EventReader *reader = event_reader_adopt(-1, row->events, "");
    bool is_dated = event_reader_next(reader, &event, &none) == EVENT_READ;
    event_reader_free(reader);
    return is_dated ? event.epoch_ms : clock_epoch_ms();
}

static void note_failure(Pool *pool, const OutboxRow *row, const LogTask *task)
{
    Backlog *backlog = put_off(pool, task);
    backlog->may_be_written = task->may_be_written;
    backlog->piped_bytes += task->piped_bytes;
    backlog->stored_end = MAX(backlog->stored_end, row->log_bytes + (int64_t)row->events.len);
    int64_t date_ms = date_of_ms(row);
    backlog->latest_ms = MAX(backlog->latest_ms, date_ms);
    if (clock_epoch_ms() - date_ms < LONGEST_WAIT_MS)
        return;
    pool_log(pool, "events are lost: for a week, cannot write %s: %s", row->path.ptr,
             strerror(task->code));
    store_drop_outbox(pool->store, row->number);
    backlog->is_waiting = false;
    backlog->piped_bytes = 0;
}

static void note_success(Pool *pool, const OutboxRow *row, const LogTask *task)
{
    store_drop_outbox(pool->store, row->number);
    if (!pool->outbox->is_new && !map_get(&pool->outbox->backlogs, row->path))
        return;

    /* Rows are written in order, so after one that was missing all are. */
    Backlog *backlog = backlog_of(pool->outbox, row->path);
    backlog->may_be_written = task->was_there_whole;
    backlog->written_end = task->end;
    backlog->piped_bytes = 0;
}

static LogTask task_for(const Outbox *outbox, const OutboxRow *row)
{
    const Backlog none = {.may_be_written = outbox->is_new};
    const Backlog *backlog = map_get(&outbox->backlogs, row->path) ?: &none;
    return (LogTask){.path = row->path,
                     .events = str_skip(row->events, (size_t)backlog->piped_bytes),
                     .may_be_written = backlog->may_be_written,
                     .search_from = MAX(row->log_bytes, backlog->written_end)};
}

static void deliver_round(Pool *pool, Round *round)
{
    LogTask *tasks = ARENA_ARRAY(&round->arena, LogTask, round->rows.count);
    for (size_t i = 0; i < round->rows.count; i++)
        tasks[i] = task_for(pool->outbox, &round->rows.items[i]);
    log_writer_run(&pool->outbox->writer, pool->host.home, tasks, round->rows.count);
    for (size_t i = 0; i < round->rows.count; i++)
        (tasks[i].code ? note_failure : note_success)(pool, &round->rows.items[i], &tasks[i]);
}

/* Returns whether there may be more rows. */
static bool gather_round(Pool *pool, Round *round)
{
    Outbox *outbox = pool->outbox;
    for (size_t seen = 0; seen < ROUND_ROWS && round->bytes < ROUND_BYTES; seen++) {
        OutboxRow row;
        if (!store_next_outbox(pool->store, outbox->passed, &round->arena, &row))
            return false;
        if (map_get(&round->paths, row.path))
            break;
        outbox->passed = row.number;
        round->bytes += row.events.len;
        const Backlog *backlog = map_get(&outbox->backlogs, row.path);
        if (backlog && backlog->is_waiting)
            continue;
        map_put(&round->paths, row.path, round);
        VEC_PUSH_IN(&round->arena, &round->rows, row);
    }
    return true;
}

void outbox_deliver(Pool *pool)
{
    Outbox *outbox = pool->outbox;
    bool is_retry = outbox->passed == 0;
    int64_t began_ms = clock_steady_ms();
    for (bool has_more = true; has_more;) {
        Round round = {.paths.arena = &round.arena};
        has_more = gather_round(pool, &round);
        if (round.rows.count)
            deliver_round(pool, &round);
        arena_free(&round.arena);
    }
    outbox->is_new = false;
    if (!is_retry)
        return;
    free_backlogs(outbox, true);
    int64_t now_ms = clock_steady_ms();
    outbox->retry_ms = now_ms + MIN((now_ms - began_ms) * RETRY_REST_FACTOR, LONGEST_REST_MS);
}

bool outbox_is_blocked(const Outbox *outbox)
{
    return outbox->backlogs.count > 0;
}

/* These come of an outage too, but more often of a folder that its user is done with. */
static bool may_last(int code)
{
    return code == ENOENT || code == ENOTDIR || code == EISDIR || code == EACCES || code == ENXIO;
}

bool outbox_needs_service(const Outbox *outbox)
{
    MAP_EACH(entry, &outbox->backlogs) {
        const Backlog *backlog = entry->value;
        if (!may_last(backlog->code) || clock_epoch_ms() - backlog->latest_ms < HOUR_MS)
            return true;
    }
    return false;
}

void outbox_retry(Outbox *outbox)
{
    if (clock_steady_ms() < outbox->retry_ms)
        return;
    MAP_EACH(entry, &outbox->backlogs)
        ((Backlog *)entry->value)->is_waiting = false;
    outbox->passed = 0;
}
