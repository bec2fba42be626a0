/* An order is one packet: a byte for `appends`, then each path and a NUL. Its pipes go with it. */
#include "engine/run/copier.h"

#include "sys/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* After small reads the pipes are left to fill, so that a job does not wake us for each line. */
enum { READ_BYTES = 65536, SMALL_READ_BYTES = 2048, REST_MS = 1 };
enum { SOCKET_FD = 3 };

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(CAPTURED_STREAMS * sizeof(int))];
} PassedPipes;

typedef struct {
    int pipe, file; /* -1 if not open */
    const char *path;
    bool may_repeat; /* all that has come so far was in the file from an earlier run */
    off_t repeated_bytes;
} Copy;

typedef struct {
    Copy copies[CAPTURED_STREAMS];
    size_t count;
    Error failure; /* the first of this order */
    char packet[1 + CAPTURED_STREAMS * PATH_MAX];
} Copier;

bool copier_order(int socket, const CopyOrder *order)
{
    AUTO_BUF Buf packet = {0};
    buf_add_char(&packet, (char)order->appends);
    for (size_t i = 0; i < order->count; i++)
        buf_add(&packet, (Str){order->paths[i], strnlen(order->paths[i], PATH_MAX - 1) + 1});
    size_t pipes_bytes = order->count * sizeof(int);
    PassedPipes passed = {.room = {0}};
    passed.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(pipes_bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&passed.header), order->pipes, pipes_bytes);
    struct msghdr message = {.msg_iov = &(struct iovec){packet.ptr, packet.len},
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = order->count ? CMSG_SPACE(pipes_bytes) : 0};
    return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

/* The job learns of it as of any reader that has gone. */
static void give_up(Copier *copier, Copy *copy)
{
    if (!copier->failure.code)
        error_set_errno(&copier->failure, "cannot write %s", copy->path);
    fd_close(&copy->pipe);
    fd_close(&copy->file);
}

static bool is_repeated(const Copy *copy, Str news)
{
    char earlier[READ_BYTES];
    return pread(copy->file, earlier, news.len, copy->repeated_bytes) == (ssize_t)news.len &&
           memcmp(earlier, news.ptr, news.len) == 0;
}

/* This run has taken another course, so the file gets it from its beginning. */
static bool write_repeated(const Copy *copy)
{
    char bytes[READ_BYTES];
    for (off_t at = 0; at < copy->repeated_bytes;) {
        ssize_t got =
            pread(copy->file, bytes, (size_t)MIN(READ_BYTES, copy->repeated_bytes - at), at);
        if (got <= 0 || !fd_write_all(copy->file, (Str){bytes, (size_t)got}))
            return false;
        at += got;
    }
    return true;
}

/* Takes off `*news` what the file has already. */
static bool skip_repeated(Copy *copy, Str *news)
{
    struct stat file;
    if (fstat(copy->file, &file) != 0)
        return false;
    Str overlap = str_slice(
        *news, 0, (size_t)MIN((off_t)news->len, MAX(file.st_size - copy->repeated_bytes, 0)));
    if (!is_repeated(copy, overlap)) {
        copy->may_repeat = false;
        return write_repeated(copy);
    }
    copy->repeated_bytes += (off_t)overlap.len;
    *news = str_skip(*news, overlap.len);
    copy->may_repeat = !news->len;
    return true;
}

/* Reads once, and gives how many bytes were moved. */
static size_t move_some(Copier *copier, Copy *copy)
{
    char bytes[READ_BYTES];
    ssize_t got = read(copy->pipe, bytes, sizeof bytes);
    if (got == 0)
        fd_close(&copy->pipe);
    if (got <= 0)
        return 0;
    if (copy->file < 0)
        copy->file = open(copy->path, O_RDWR | O_CREAT | O_APPEND, 0600);
    Str news = {bytes, (size_t)got};
    if (copy->file >= 0 && (!copy->may_repeat || skip_repeated(copy, &news)) &&
        fd_write_all(copy->file, news))
        return (size_t)got;
    give_up(copier, copy);
    return 0;
}

/* Only what is there by now: the job may have passed its pipe to a program that lives on. */
static void finish_copy(Copier *copier, Copy *copy)
{
    int left = 0;
    if (copy->pipe >= 0)
        ioctl(copy->pipe, FIONREAD, &left);
    for (size_t moved; left > 0 && (moved = move_some(copier, copy));)
        left -= (int)moved;
    fd_close(&copy->pipe);
    if (copy->file >= 0 && close(fd_take(&copy->file)) != 0) /* as NFS tells of a full disk */
        give_up(copier, copy);
}

static void finish(Copier *copier)
{
    for (size_t i = 0; i < copier->count; i++)
        finish_copy(copier, &copier->copies[i]);
    send(SOCKET_FD, &copier->failure, sizeof copier->failure, MSG_NOSIGNAL);
    copier->failure.code = 0;
    copier->count = 0;
}

static void begin(Copier *copier, const struct cmsghdr *passed)
{
    int pipes[CAPTURED_STREAMS];
    copier->count = (passed->cmsg_len - CMSG_LEN(0)) / sizeof(int);
    memcpy(pipes, CMSG_DATA(passed), copier->count * sizeof(int));
    bool appends = copier->packet[0];
    const char *path = copier->packet + 1;
    for (size_t i = 0; i < copier->count; i++, path += strlen(path) + 1) {
        Copy *copy = &copier->copies[i];
        *copy = (Copy){.pipe = pipes[i], .file = -1, .path = path, .may_repeat = appends};
        fcntl(copy->pipe, F_SETFL, O_NONBLOCK);
        if (!appends && truncate(path, 0) != 0 && errno != ENOENT)
            give_up(copier, copy);
    }
}

/* False once the guard has gone. An order to finish is one byte, so the paths outlast it. */
static bool take_order(Copier *copier)
{
    PassedPipes passed;
    struct msghdr message = {.msg_iov = &(struct iovec){copier->packet, sizeof copier->packet - 1},
                             .msg_iovlen = 1,
                             .msg_control = &passed,
                             .msg_controllen = sizeof passed};
    ssize_t got = recvmsg(SOCKET_FD, &message, 0);
    if (got > 0 && CMSG_FIRSTHDR(&message))
        begin(copier, &passed.header);
    else
        finish(copier);
    return got > 0;
}

_Noreturn void copier_serve(int socket)
{
    sigset_t all; /* a signal for the job, as from Slurm, must not cost its last words */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    if (dup2(socket, SOCKET_FD) < 0)
        _exit(1);
    closefrom(SOCKET_FD + 1);
    prctl(PR_SET_NAME, "job-output");

    Copier copier = {0};
    for (bool rests = false;;) {
        struct pollfd ready[1 + CAPTURED_STREAMS] = {{.fd = SOCKET_FD, .events = POLLIN}};
        size_t watched = rests ? 0 : copier.count, moved = 0;
        for (size_t i = 0; i < watched; i++)
            ready[1 + i] = (struct pollfd){.fd = copier.copies[i].pipe, .events = POLLIN};
        poll(ready, 1 + watched, rests ? REST_MS : -1);
        for (size_t i = 0; i < watched; i++)
            moved += ready[1 + i].revents ? move_some(&copier, &copier.copies[i]) : 0;
        rests = moved > 0 && moved < SMALL_READ_BYTES;
        if (ready[0].revents && !take_order(&copier))
            _exit(0);
    }
}
