#include "pool/outbox.h"

#include "eventlog/writer.h"
#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char *path;
    Buf events;
} Batch;

struct Outbox {
    Map batches;      /* of events that are not yet in the store, by path */
    int64_t passed;   /* the last row that has been delivered, or left because its log is blocked */
    bool may_be_done; /* the rows to come may have been written before, whole or in part */
    Map blocked;      /* paths, each its own value */
    Arena blocked_paths;
};

Outbox *outbox_new(void)
{
    Outbox *outbox = xcalloc(1, sizeof *outbox);
    outbox->may_be_done = true;
    return outbox;
}

static void free_batches(Outbox *outbox)
{
    MAP_EACH(entry, &outbox->batches) {
        Batch *batch = entry->value;
        buf_free(&batch->events);
        free(batch->path);
        free(batch);
    }
    map_free(&outbox->batches);
}

void outbox_free(Outbox *outbox)
{
    free_batches(outbox);
    map_free(&outbox->blocked);
    arena_free(&outbox->blocked_paths);
    free(outbox);
}

void outbox_add(Outbox *outbox, const char *path, const Event *event, EventLogFormat format)
{
    Batch *batch = map_get(&outbox->batches, str_from(path));
    if (!batch) {
        batch = xcalloc(1, sizeof *batch);
        batch->path = xstrdup(path);
        map_put(&outbox->batches, str_from(batch->path), batch);
    }
    event_write(&batch->events, event, format);
}

void outbox_store(Pool *pool)
{
    MAP_EACH(entry, &pool->outbox->batches) {
        const Batch *batch = entry->value;
        struct stat log;
        store_put_outbox(pool->store,
                         &(OutboxRow){.path = entry->key,
                                      .log_bytes = stat(batch->path, &log) == 0 ? log.st_size : 0,
                                      .events = buf_str(&batch->events)});
    }
    free_batches(pool->outbox);
}

/* The events are in the log whole, or their beginning is at its very end, or none of them is. */
static size_t bytes_already_written(const OutboxRow *row)
{
    AUTO_BUF Buf since = {0};
    AUTO_CLOSE int fd = open(row->path.ptr, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat log;
    if (fd < 0 || fstat(fd, &log) != 0 || !S_ISREG(log.st_mode) ||
        lseek(fd, row->log_bytes, SEEK_SET) < 0 || !fd_read_all(fd, GIB, &since))
        return 0;
    if (str_find(buf_str(&since), row->events) >= 0)
        return row->events.len;

    size_t length = MIN(since.len, row->events.len);
    while (length && !str_ends_with(buf_str(&since), str_slice(row->events, 0, length)))
        length--;
    return length;
}

/* A log that is a pipe with no reader must not block the service. */
static bool append(const char *path, Str events)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0664);
    if (fd < 0)
        return false;
    bool written = fd_write_all(fd, events);
    return close(fd) == 0 && written;
}

static bool may_pass(int code)
{
    return code == ENOSPC || code == EDQUOT || code == EIO || code == ESTALE || code == EMFILE ||
           code == ENFILE || code == ENOMEM;
}

static void deliver(Pool *pool, const OutboxRow *row)
{
    Outbox *outbox = pool->outbox;
    Str events = str_skip(row->events, outbox->may_be_done ? bytes_already_written(row) : 0);
    if (events.len == 0 || append(row->path.ptr, events)) {
        store_drop_outbox(pool->store, row->number);
    } else if (!may_pass(errno)) {
        pool_log(pool, "events are lost: cannot write %s: %s", row->path.ptr, strerror(errno));
        store_drop_outbox(pool->store, row->number);
    } else {
        if (!outbox->may_be_done)
            pool_log(pool, "events are waiting: cannot write %s: %s", row->path.ptr,
                     strerror(errno));
        char *path = arena_cstr(&outbox->blocked_paths, row->path);
        map_put(&outbox->blocked, str_from(path), path);
    }
}

void outbox_deliver(Pool *pool)
{
    Outbox *outbox = pool->outbox;
    AUTO_ARENA Arena arena = {0};
    for (OutboxRow row; store_next_outbox(pool->store, outbox->passed, &arena, &row);
         arena_reset(&arena)) {
        outbox->passed = row.number;
        if (!map_get(&outbox->blocked, row.path))
            deliver(pool, &row);
    }
    outbox->may_be_done = false;
}

bool outbox_is_blocked(const Outbox *outbox)
{
    return outbox->blocked.count > 0;
}

void outbox_retry(Outbox *outbox)
{
    map_free(&outbox->blocked);
    arena_reset(&outbox->blocked_paths);
    outbox->passed = 0;
    outbox->may_be_done = true;
}
