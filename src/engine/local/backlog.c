#include "engine/local/backlog.h"

#include "sys/fd.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* About 500 jobs' worth; twice as much is set aside on the disk. */
enum { COMPACT_AT_BYTES = 256 << 10 };

void backlog_format(const Backlog *backlog, Buf *out)
{
    journal_put_header(out);
    buf_add(out, buf_str(&backlog->uncommitted));
    buf_add(out, buf_str(&backlog->alive));
}

static bool begin_journal(Backlog *backlog, Error *err)
{
    AUTO_BUF Buf draft = {0};
    AUTO_BUF Buf text = {0};
    buf_printf(&draft, "%s.new", backlog->path);
    backlog_format(backlog, &text);

    AUTO_CLOSE int fd = open(buf_cstr(&draft), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd >= 0)
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 2 * (off_t)COMPACT_AT_BYTES);
    if (fd < 0 || !fd_write_all(fd, buf_str(&text)) || rename(draft.ptr, backlog->path) != 0)
        return fail_errno(err, "cannot write %s", backlog->path);

    fd_close(&backlog->fd);
    backlog->fd = fd_take(&fd);
    backlog->written_bytes = (off_t)text.len;
    buf_clear(&backlog->unwritten);
    return true;
}

bool backlog_open(Backlog *backlog, const char *path, Error *err)
{
    *backlog = (Backlog){.path = xstrdup(path), .fd = -1};
    return begin_journal(backlog, err);
}

void backlog_close(Backlog *backlog)
{
    fd_close(&backlog->fd);
    free(backlog->path);
    buf_free(&backlog->unwritten);
    buf_free(&backlog->alive);
    buf_free(&backlog->uncommitted);
}

Str backlog_add(Backlog *backlog, const RunReport *report)
{
    bool is_alive = report->kind == RUN_ALIVE;
    size_t start = backlog->unwritten.len;
    journal_put(
        &backlog->unwritten,
        &(JournalEntry){.serial = is_alive ? 0 : ++backlog->last_serial, .report = *report});
    Str entry = str_skip(buf_str(&backlog->unwritten), start);

    if (is_alive || report->kind == RUN_ENDED)
        buf_clear(&backlog->alive);
    buf_add(is_alive ? &backlog->alive : &backlog->uncommitted, entry);
    return entry;
}

bool backlog_write(Backlog *backlog)
{
    Buf *unwritten = &backlog->unwritten;
    while (unwritten->len) {
        ssize_t wrote = pwrite(backlog->fd, unwritten->ptr, unwritten->len, backlog->written_bytes);
        if (wrote <= 0)
            return false;
        backlog->written_bytes += wrote;
        buf_drop_front(unwritten, (size_t)wrote);
    }
    return true;
}

void backlog_compact(Backlog *backlog)
{
    Error ignored; /* the old journal serves as well: a report may be repeated */
    begin_journal(backlog, &ignored);
}

void backlog_commit(Backlog *backlog, int64_t serial)
{
    Str kept = buf_str(&backlog->uncommitted), rest = kept;
    for (JournalEntry entry; journal_take(&rest, &entry) && entry.serial <= serial;)
        kept = rest;
    buf_drop_front(&backlog->uncommitted, backlog->uncommitted.len - kept.len);
    if (backlog->written_bytes > COMPACT_AT_BYTES + 2 * (off_t)backlog->uncommitted.len)
        backlog_compact(backlog);
}
