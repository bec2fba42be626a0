#include "pool/logs/log_writer.h"

#include "sys/fd.h"
#include "sys/mount_point.h"
#include "sys/path.h"
#include "sys/procfs.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000,
    PATIENCE_IN_OUTAGE_MS = 200,
    MOST_DEATHS = 2,
    MOST_HUNG = 32, /* past this, all logs wait */
};

static bool start(LogWriter *writer, const char *home)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    Spawn spawn = {.program = SPAWN_SELF,
                   .argv = (const char *[]){"plimsoll", LOG_WRITER_COMMAND, home, NULL},
                   .folder = "/",
                   .fds = (int[]){theirs, -1, -1},
                   .fd_count = 3,
                   .new_session = true};
    Error in_errno;
    pid_t pid = fcntl(ours, F_SETFL, O_NONBLOCK) == 0 ? spawn_start(&spawn, &in_errno) : -1;
    if (pid < 0)
        return false;
    writer->pid = pid;
    writer->channel = (Channel){.fd = fd_take(&ours)};
    return true;
}

static void reap_hung(LogWriter *writer)
{
    for (size_t i = writer->hung.count; i-- > 0;) {
        if (waitpid(writer->hung.items[i].pid, NULL, WNOHANG) == 0)
            continue;
        free(writer->hung.items[i].mount_point);
        VEC_REMOVE(&writer->hung, i);
    }
}

static bool would_hang(const LogWriter *writer, Str path)
{
    VEC_EACH(hung, &writer->hung) {
        if (path_is_within(path, str_from(hung->mount_point)))
            return true;
    }
    return writer->hung.count >= MOST_HUNG;
}

/* The mount that holds the pool is sound, so a log that hangs there is reached through a link. */
static void leave_behind(LogWriter *writer, const char *home, Str path)
{
    Str point = mount_point_of(path);
    bool is_suspect = !path_is_within(str_from(home), point);
    VEC_PUSH(&writer->hung,
             (HungWriter){writer->pid, is_suspect ? strndup(point.ptr, point.len) : NULL});
    channel_close(&writer->channel);
    writer->pid = 0;
}

/* It has no task in hand, so nothing can keep it from dying. */
static void dismiss(LogWriter *writer)
{
    kill(writer->pid, SIGKILL);
    spawn_wait(writer->pid);
    channel_close(&writer->channel);
    writer->pid = 0;
}

static bool wants_the_cpu(pid_t pid)
{
    AUTO_BUF Buf text = {0};
    ProcStat stat;
    return proc_read_stat(pid, &stat, &text) && stat.state == 'R';
}

/* Once this has given up, the writer can send nothing more, and so begins no further task. */
static bool await_outcome(LogWriter *writer, bool *gave_up, Str *frame)
{
    Channel *channel = &writer->channel;
    while (!channel_next(channel, frame)) {
        if (channel->ended)
            return false;
        struct pollfd socket = {channel->fd, POLLIN | (channel_flush(channel) ? 0 : POLLOUT)};
        int patience_ms = writer->hung.count ? PATIENCE_IN_OUTAGE_MS : PATIENCE_MS;
        if (poll(&socket, 1, patience_ms) == 0 && !wants_the_cpu(writer->pid))
            *gave_up = shutdown(channel->fd, SHUT_RD) == 0;
        channel_fill(channel);
    }
    return true;
}

static void send_tasks(LogWriter *writer, const char *home, LogTask *tasks, size_t count)
{
    AUTO_BUF Buf frame = {0};
    for (LogTask *task = tasks; task < tasks + count; task++) {
        task->code = 0;
        if (would_hang(writer, task->path)) {
            task->code = ETIMEDOUT;
        } else if (!writer->pid && !start(writer, home)) {
            task->code = errno;
        } else {
            buf_clear(&frame);
            log_task_put(&frame, task);
            channel_queue(&writer->channel, buf_str(&frame));
        }
    }
}

/* Returns how many tasks have an outcome. The rest were never begun. */
static size_t collect_outcomes(LogWriter *writer, const char *home, LogTask *tasks, size_t count)
{
    bool gave_up = false;
    for (size_t i = 0; i < count; i++) {
        Str frame;
        if (tasks[i].code)
            continue;
        if (await_outcome(writer, &gave_up, &frame)) {
            log_outcome_get(frame, &tasks[i]);
            continue;
        }
        tasks[i].code = gave_up ? ETIMEDOUT : EINTR;
        tasks[i].may_be_written = true;
        if (gave_up)
            leave_behind(writer, home, tasks[i].path);
        else
            dismiss(writer);
        return i + 1;
    }
    if (gave_up)
        dismiss(writer);
    return count;
}

void log_writer_run(LogWriter *writer, const char *home, LogTask *tasks, size_t count)
{
    reap_hung(writer);
    for (size_t done = 0, deaths = 0; done < count;) {
        send_tasks(writer, home, tasks + done, count - done);
        done += collect_outcomes(writer, home, tasks + done, count - done);

        /* The task of a writer that was killed goes to the next at once. */
        if (tasks[done - 1].code == EINTR && ++deaths <= MOST_DEATHS)
            done--;
    }
}

void log_writer_close(LogWriter *writer)
{
    if (writer->pid)
        dismiss(writer);
    reap_hung(writer);
    VEC_EACH(hung, &writer->hung)
        free(hung->mount_point);
    VEC_FREE(&writer->hung);
}
