#include "sys/channel.h"

#include "sys/fd.h"
#include "sys/file.h"
#include "sys/path.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define ABSTRACT_PREFIX "plimsoll-"

enum { READ_BYTES = 16 << 10 };

typedef uint32_t FrameLength;

static bool attach_to(int fd, const struct sockaddr_un *address, bool as_listener)
{
    const struct sockaddr *generic = (const struct sockaddr *)address;
    return as_listener ? bind(fd, generic, sizeof *address) == 0
                       : TEMP_FAILURE_RETRY(connect(fd, generic, sizeof *address)) == 0;
}

/* Binds or connects. A path too long for the address is reached through its folder's descriptor. */
static bool attach(int fd, const char *path, bool as_listener)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t room = sizeof address.sun_path;
    AUTO_CLOSE int folder_fd = -1;
    if ((size_t)snprintf(address.sun_path, room, "%s", path) >= room) {
        AUTO_ARENA Arena arena = {0};
        folder_fd = open(path_folder(&arena, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (folder_fd < 0)
            return false;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", folder_fd, path_name(&arena, path));
    }
    return attach_to(fd, &address, as_listener);
}

static bool get_peer(int fd, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

pid_t socket_peer(int fd)
{
    struct ucred peer;
    return get_peer(fd, &peer) ? peer.pid : -1;
}

static bool peer_is_same_user(int fd)
{
    struct ucred peer;
    if (!get_peer(fd, &peer))
        return false;
    errno = EACCES;
    return peer.uid == geteuid();
}

/* AFS and some others can hold no socket. A plain file there then names an abstract one. */
static bool bind_by_name(int fd, const char *path)
{
    AUTO_ARENA Arena arena = {0};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = path_unique(&arena, ABSTRACT_PREFIX);
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    Error err;
    if (!attach_to(fd, &address, true))
        return false;
    if (file_replace(path, str_from(name), S_IRUSR | S_IWUSR, FILE_ATOMIC, &err))
        return true;
    errno = err.code;
    return false;
}

/* Anybody may take such a name once it is free, so a stranger there is as good as nobody. */
static bool connect_by_name(int fd, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file >= 0 && read(file, address.sun_path + 1, sizeof address.sun_path - 2) > 0 &&
        str_starts_with(str_from(address.sun_path + 1), STR(ABSTRACT_PREFIX)) &&
        attach_to(fd, &address, false) && peer_is_same_user(fd))
        return true;
    errno = ECONNREFUSED;
    return false;
}

static bool is_unsupported(int code)
{
    return code == EPERM || code == EOPNOTSUPP || code == ENOSYS || code == EINVAL ||
           code == EACCES || code == EIO;
}

int socket_listen(const char *path, Error *err)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    unlink(path);
    if (fd >= 0 && (attach(fd, path, true) || (is_unsupported(errno) && bind_by_name(fd, path))) &&
        listen(fd, SOMAXCONN) == 0)
        return fd_take(&fd);
    error_set_errno(err, "cannot listen on %s", path);
    return -1;
}

int socket_connect(const char *path, Error *err)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (attach(fd, path, false) ? peer_is_same_user(fd)
                                            : errno == ECONNREFUSED && connect_by_name(fd, path)))
        return fd_take(&fd);
    error_set_errno(err, "cannot connect to %s", path);
    return -1;
}

int socket_accept(int listen_fd)
{
    for (;;) {
        int fd = accept4(listen_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 || peer_is_same_user(fd))
            return fd;
        close(fd);
    }
}

void channel_queue(Channel *channel, Str frame)
{
    FrameLength length = htole32((FrameLength)frame.len);
    buf_add(&channel->out, (Str){(const char *)&length, sizeof length});
    buf_add(&channel->out, frame);
}

bool channel_flush(Channel *channel)
{
    while (channel->sent < channel->out.len) {
        Str rest = str_skip(buf_str(&channel->out), channel->sent);
        ssize_t sent = TEMP_FAILURE_RETRY(send(channel->fd, rest.ptr, rest.len, MSG_NOSIGNAL));
        if (sent < 0 && errno == EAGAIN)
            return false;
        /* The peer has gone. What it sent first can still be read, and reading finds the end. */
        channel->peer_is_deaf = sent < 0;
        if (sent < 0)
            break;
        channel->sent += (size_t)sent;
    }
    buf_clear(&channel->out);
    channel->sent = 0;
    return true;
}

void channel_fill(Channel *channel)
{
    Buf *in = &channel->in;
    buf_drop_front(in, channel->taken);
    channel->taken = 0;

    char *end = buf_reserve(in, READ_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(channel->fd, end, in->capacity - in->len - 1));
    if (got > 0)
        in->len += (size_t)got;
    else if (got == 0 || errno != EAGAIN)
        channel->ended = true;
}

bool channel_next(Channel *channel, Str *frame)
{
    Str rest = str_skip(buf_str(&channel->in), channel->taken);
    FrameLength length;
    if (rest.len < sizeof length)
        return false;
    memcpy(&length, rest.ptr, sizeof length);
    length = le32toh(length);
    if (length > FRAME_LIMIT_BYTES) {
        channel->ended = true;
        return false;
    }
    if (rest.len - sizeof length < length)
        return false;
    *frame = (Str){rest.ptr + sizeof length, length};
    channel->taken += sizeof length + length;
    return true;
}

bool channel_receive(Channel *channel, Str *frame)
{
    while (!channel_next(channel, frame)) {
        if (channel->ended)
            return false;
        channel_fill(channel);
    }
    return true;
}

void channel_close(Channel *channel)
{
    fd_close(&channel->fd);
    buf_free(&channel->in);
    buf_free(&channel->out);
    *channel = (Channel){.fd = -1};
}
