#include "engine/run/capture.h"

#include "engine/run/copier.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

bool capture_takes(const Ad *job, int stream)
{
    int bit = stream == STDOUT_FILENO ? CAPTURE_OUTPUT : CAPTURE_ERRORS;
    return ad_get_int(job, ATTR_CAPTURE, 0) & bit;
}

static bool start_copier(Capture *capture, Error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail_errno(err, "cannot start a process for the job's output");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t pid = fork();
    if (pid == 0)
        copier_serve(theirs);
    if (pid < 0)
        return fail_errno(err, "cannot start a process for the job's output");
    capture->copier = pid;
    capture->socket = fd_take(&ours);
    return true;
}

static void stop_copier(Capture *capture)
{
    if (!capture->copier)
        return;
    /* If somebody killed it and it has been reaped, its pid may be another's by now. */
    if (waitpid(capture->copier, NULL, WNOHANG) == 0 && kill(capture->copier, SIGKILL) == 0 &&
        capture->stage == CAPTURE_IDLE)
        spawn_wait(capture->copier);
    fd_close(&capture->socket);
    capture->copier = 0;
}

static void close_writers(Capture *capture)
{
    for (int i = 0; i < CAPTURED_STREAMS; i++)
        fd_close(&capture->writers[i]);
}

/* A copier that has died since the last job is replaced. */
static bool hand_over(Capture *capture, const CopyOrder *order, Error *err)
{
    if (capture->copier && copier_order(capture->socket, order))
        return true;
    stop_copier(capture);
    return start_copier(capture, err) && (copier_order(capture->socket, order) ||
                                          fail_errno(err, "cannot hand on the job's output"));
}

static bool open_pipes(Capture *capture, const char *const *paths, CopyOrder *order)
{
    for (int i = 0; i < CAPTURED_STREAMS; i++) {
        int ends[2];
        if (!paths[i])
            continue;
        if (order->count && strcmp(paths[i], order->paths[0]) == 0) {
            capture->writers[i] = fcntl(capture->writers[0], F_DUPFD_CLOEXEC, 0);
            return capture->writers[i] >= 0;
        }
        if (pipe2(ends, O_CLOEXEC) != 0)
            return false;
        capture->writers[i] = ends[1];
        order->paths[order->count] = paths[i];
        order->pipes[order->count++] = ends[0];
    }
    return true;
}

bool capture_begin(Capture *capture, const Ad *job, const char *output, const char *errors,
                   Error *err)
{
    CopyOrder order = {.appends = ad_get_int(job, ATTR_CAPTURE, 0) & CAPTURE_EVERY_RUN};
    capture->writers[0] = capture->writers[1] = -1;
    bool has_begun = (open_pipes(capture, (const char *[]){output, errors}, &order) ||
                      fail_errno(err, "cannot make a pipe for the job's output")) &&
                     hand_over(capture, &order, err);
    for (size_t i = 0; i < order.count; i++)
        close(order.pipes[i]);
    if (has_begun)
        capture->stage = CAPTURE_COPYING;
    else
        close_writers(capture);
    return has_begun;
}

int capture_writer(const Capture *capture, int stream, int otherwise)
{
    int writer = capture->writers[stream - STDOUT_FILENO];
    return capture->stage == CAPTURE_COPYING && writer >= 0 ? writer : otherwise;
}

void capture_finish(Capture *capture)
{
    if (capture->stage != CAPTURE_COPYING)
        return;
    copier_order(capture->socket, &(CopyOrder){0}); /* its death is heard of next */
    close_writers(capture);
    capture->stage = CAPTURE_FINISHING;
    capture->finishing_since_ms = clock_steady_ms();
}

int capture_watch(const Capture *capture)
{
    return capture->stage == CAPTURE_FINISHING ? capture->socket : -1;
}

bool capture_hear(Capture *capture, Error *err)
{
    capture->stage = CAPTURE_IDLE;
    if (recv(capture->socket, err, sizeof *err, MSG_DONTWAIT) == sizeof *err)
        return !err->code;
    stop_copier(capture);
    error_set(err, NO_ORIGIN, ECHILD, "the process that wrote it was killed");
    return false;
}

void capture_close(Capture *capture)
{
    if (capture->stage == CAPTURE_COPYING)
        close_writers(capture);
    stop_copier(capture);
    capture->stage = CAPTURE_IDLE;
}
