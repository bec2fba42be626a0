#include "pool/logs/log_files.h"

#include "base/units.h"
#include "base/vec.h"
#include "base/wire.h"
#include "client/home.h"
#include "sys/channel.h"
#include "sys/claim.h"
#include "sys/fd.h"
#include "sys/mount_point.h"
#include "sys/path.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* A log that is a pipe is not waited for. */
enum { OPEN_FLAGS = O_CLOEXEC | O_NONBLOCK | O_NOCTTY, SEARCH_BYTES = 1 << 20 };

typedef struct {
    dev_t device;
    Str point;
} Mount;

typedef struct {
    Arena arena;
    VEC(Mount) mounts; /* on which logs have been seen */
    int claims_fd;
} LogFiles;

void log_task_put(Buf *out, const LogTask *task)
{
    wire_put_str(out, task->path);
    wire_put_str(out, task->events);
    wire_put_int(out, task->search_from);
    wire_put_int(out, task->may_be_written);
}

static LogTask task_get(Str frame)
{
    WireReader reader = {.rest = frame};
    LogTask task = {.path = wire_get_str(&reader)};
    task.events = wire_get_str(&reader);
    task.search_from = wire_get_int(&reader);
    task.may_be_written = wire_get_int(&reader);
    return task;
}

static void outcome_put(Buf *out, const LogTask *task)
{
    wire_put_int(out, task->code);
    wire_put_int(out, task->end);
    wire_put_int(out, task->piped_bytes);
    wire_put_int(out, task->may_be_written);
    wire_put_int(out, task->was_there_whole);
}

void log_outcome_get(Str frame, LogTask *task)
{
    WireReader reader = {.rest = frame};
    task->code = (int)wire_get_int(&reader);
    task->end = wire_get_int(&reader);
    task->piped_bytes = wire_get_int(&reader);
    task->may_be_written = wire_get_int(&reader);
    task->was_there_whole = wire_get_int(&reader);
}

static void note_mount(LogFiles *files, Str path, dev_t device)
{
    VEC_EACH(mount, &files->mounts) {
        if (mount->device == device)
            return;
    }
    VEC_PUSH_IN(&files->arena, &files->mounts,
                (Mount){device, arena_str(&files->arena, mount_point_of(path))});
}

/* A log made in a bare mount point would be hidden when the filesystem came back. */
static bool is_unmounted(const LogFiles *files, Str path)
{
    VEC_EACH(mount, &files->mounts) {
        if (mount->point.len > 1 && path_is_within(path, mount->point) &&
            mount_point_of(path).len < mount->point.len)
            return true;
    }
    return false;
}

static int open_to_append(const LogFiles *files, Str path)
{
    int fd = open(path.ptr, O_WRONLY | O_APPEND | OPEN_FLAGS);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    if (!is_unmounted(files, path))
        return open(path.ptr, O_WRONLY | O_APPEND | O_CREAT | OPEN_FLAGS, 0664);
    errno = ENODEV;
    return -1;
}

/*
 * The events are in the log whole, or their beginning is at its very end, or none of them is. This
 * leaves in the task those that are missing.
 */
static bool skip_written(LogTask *task)
{
    AUTO_BUF Buf window = {0};
    AUTO_CLOSE int fd = open(task->path.ptr, O_RDONLY | OPEN_FLAGS);
    if (fd < 0)
        return errno == EACCES; /* a log that can only be written is not held up for that */
    for (int64_t start = task->search_from;;) {
        ssize_t got =
            pread(fd, buf_reserve(&window, SEARCH_BYTES), SEARCH_BYTES, start + (off_t)window.len);
        if (got < 0)
            return false;
        if (got == 0)
            break;
        window.len += (size_t)got;
        ptrdiff_t at = str_find(buf_str(&window), task->events);
        if (at >= 0) {
            task->end = start + at + (int64_t)task->events.len;
            task->was_there_whole = true;
            return true;
        }
        size_t passed = window.len - MIN(window.len, task->events.len);
        buf_drop_front(&window, passed);
        start += (int64_t)passed;
    }
    size_t length = window.len;
    while (length && !str_ends_with(buf_str(&window), str_slice(task->events, 0, length)))
        length--;
    task->events = str_skip(task->events, length);
    return true;
}

static bool write_to_pipe(int fd, LogTask *task)
{
    Str rest = task->events;
    bool written = fd_write_some(fd, &rest);
    task->piped_bytes = (int64_t)(task->events.len - rest.len);
    return written;
}

static bool append(LogFiles *files, LogTask *task)
{
    struct stat log;
    AUTO_CLOSE int fd = open_to_append(files, task->path);
    if (fd < 0 || fstat(fd, &log) != 0)
        return false;
    if (!S_ISREG(log.st_mode))
        return write_to_pipe(fd, task);
    note_mount(files, task->path, log.st_dev);
    if (task->may_be_written && !skip_written(task))
        return false;
    if (task->was_there_whole)
        return true;
    task->may_be_written = true;
    task->end = log.st_size + (int64_t)task->events.len;

    /* NFS reports a failed write only at close. */
    return fd_write_all(fd, task->events) && close(fd_take(&fd)) == 0;
}

static bool measure(LogTask *task)
{
    struct stat log;
    if (stat(task->path.ptr, &log) != 0)
        return errno == ENOENT;
    task->end = log.st_size;
    return true;
}

static bool service_has_gone(void)
{
    struct pollfd socket = {.fd = STDIN_FILENO};
    return poll(&socket, 1, 0) > 0;
}

/*
 * A writer that has been given up, or whose service has died, may yet finish one task. The claim on
 * the log's folder keeps the next writer out until it has, and out of a folder that hangs.
 */
static void carry_out(LogFiles *files, LogTask *task)
{
    const char *name = memrchr(task->path.ptr, '/', task->path.len);
    Str folder = str_slice(task->path, 0, name ? (size_t)(name - task->path.ptr) : 0);
    int64_t claim = HOME_FIRST_LOG_CLAIM + (int64_t)(str_hash(folder) >> 2);
    claim_make(files->claims_fd, claim);
    if (claim_is_made_elsewhere(files->claims_fd, claim) || service_has_gone())
        task->code = ETIMEDOUT;
    else if (!(task->events.len ? append(files, task) : measure(task)))
        task->code = errno;
    claim_drop(files->claims_fd, claim);
}

void log_files_serve(const char *home)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    LogFiles files = {.claims_fd = claims_open(home)};
    Channel channel = {.fd = STDIN_FILENO};
    AUTO_BUF Buf outcome = {0};
    for (Str frame; !channel.peer_is_deaf && channel_receive(&channel, &frame);) {
        LogTask task = task_get(frame);
        carry_out(&files, &task);
        buf_clear(&outcome);
        outcome_put(&outcome, &task);
        channel_queue(&channel, buf_str(&outcome));
        channel_flush(&channel);
    }
    channel_close(&channel);
    fd_close(&files.claims_fd);
    arena_free(&files.arena);
}
