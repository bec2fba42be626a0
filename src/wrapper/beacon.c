#include "wrapper/beacon.h"

#include "base/vec.h"
#include "guard/process/sweep.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"
#include "wrapper/attributes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* Then USED-LIMIT-RANDOM. The last keeps anybody from taking the name first. */
#define NAME_PREFIX "plimsoll-stopped-"

enum {
    BACKLOG = 64,
    WATCHER_PATIENCE_MS = 30 * 1000,

    /* The startd may learn a JobPid only from the starter's next report, one in 300 s. */
    HOLD_PATIENCE_MS = 360 * 1000,

    /* A cron job's line has room for 8 KB, and no one user may fill it. The rest wait their turn.
     */
    MOST_LISTED = 200,
    MOST_LISTED_PER_USER = 50,
};

/* Gives the length of the address. */
static socklen_t spell_address(struct sockaddr_un *address, Str name)
{
    name = str_slice(name, 0, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path + 1, name.ptr, name.len);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + name.len);
}

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int open_beacon(Overrun overrun)
{
    AUTO_BUF Buf name = {0};
    buf_printf(&name, NAME_PREFIX "%" PRId64 "-%" PRId64 "-%" PRIx64, overrun.used_mib,
               overrun.limit_mib, mark_new());
    struct sockaddr_un address;
    socklen_t length = spell_address(&address, buf_str(&name));
    AUTO_CLOSE int fd = new_socket();
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, BACKLOG) != 0)
        return -1;
    return fd_take(&fd);
}

/* A job chooses its own kill signal, so any will do but those of a suspension. */
static bool is_told_to_stop(int signal_fd)
{
    struct signalfd_siginfo received;
    return read(signal_fd, &received, sizeof received) == sizeof received &&
           received.ssi_signo != SIGCONT && received.ssi_signo != SIGTSTP;
}

bool beacon_show(Overrun overrun, int signal_fd, Error *err)
{
    AUTO_CLOSE int beacon_fd = open_beacon(overrun);
    if (beacon_fd < 0)
        return fail_errno(err, "cannot open a socket for the startd's watcher");

    int64_t began_ms = clock_steady_ms();
    bool was_seen = false;
    while (!is_told_to_stop(signal_fd)) {
        int64_t left_ms =
            began_ms + (was_seen ? HOLD_PATIENCE_MS : WATCHER_PATIENCE_MS) - clock_steady_ms();
        if (left_ms <= 0)
            return fail(err, was_seen ? "the startd did not answer"
                                      : "the startd's cron job PLIMSOLL is not running");
        struct pollfd fds[] = {{signal_fd, POLLIN}, {beacon_fd, POLLIN}};
        poll(fds, COUNT_OF(fds), (int)left_ms);
        AUTO_CLOSE int visitor_fd = accept4(beacon_fd, NULL, NULL, SOCK_CLOEXEC);
        was_seen |= visitor_fd >= 0;
    }
    return true;
}

/* "0000000000000000: 00000002 00000000 00010000 0001 01 52713 @plimsoll-stopped-129-128-4f0c" */
static bool parse_beacon(Str line, Str *name, Overrun *overrun)
{
    ptrdiff_t at = str_find(line, STR(" @" NAME_PREFIX));
    if (at < 0)
        return false;
    *name = str_skip(line, (size_t)at + strlen(" @"));
    Str rest = str_skip(*name, strlen(NAME_PREFIX)), used, limit;
    return str_cut(rest, '-', &used, &rest) && str_to_int(used, &overrun->used_mib) &&
           str_cut(rest, '-', &limit, &rest) && str_to_int(limit, &overrun->limit_mib) &&
           MAX(overrun->used_mib, overrun->limit_mib) <= INT32_MAX;
}

/*
 * A socket can outlive its maker, whose pid may then go to another user's job. Where /proc hides
 * other users' processes, that cannot be told.
 */
static bool pid_has_changed_hands(const struct ucred *owner)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", owner->pid);
    return stat(path, &status) == 0 && status.st_uid != owner->uid;
}

/* The pid is 0 for a process of another container, which cannot be one of our startd's jobs. */
static bool find_owner(Str name, struct ucred *owner)
{
    struct sockaddr_un address;
    socklen_t length = spell_address(&address, name), owner_size = sizeof *owner;
    AUTO_CLOSE int fd = new_socket();
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, length) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, owner, &owner_size) == 0 && owner->pid > 0 &&
           !pid_has_changed_hands(owner);
}

typedef VEC(struct ucred) Owners;

static bool deserves_a_place(const Owners *listed, const struct ucred *owner)
{
    int of_same_user = 0;
    VEC_EACH(other, listed) {
        if (other->pid == owner->pid)
            return false;
        of_same_user += other->uid == owner->uid;
    }
    return of_same_user < MOST_LISTED_PER_USER;
}

bool beacons_list(Buf *out, Error *err)
{
    AUTO_BUF Buf sockets = {0};
    if (!kernel_file_read(AT_FDCWD, "/proc/self/net/unix", &sockets))
        return fail_errno(err, "cannot read /proc/self/net/unix");

    AUTO_VEC Owners listed = {0};
    buf_add_cstr(out, ATTR_STOPPED " = [");
    Str rest = buf_str(&sockets), line, name;
    while (listed.count < MOST_LISTED && str_next_line(&rest, &line)) {
        Overrun overrun;
        struct ucred owner;
        if (!parse_beacon(line, &name, &overrun) || !find_owner(name, &owner) ||
            !deserves_a_place(&listed, &owner))
            continue;
        VEC_PUSH(&listed, owner);
        buf_printf(out, "p%d={%" PRId64 ",%" PRId64 "};", owner.pid, overrun.used_mib,
                   overrun.limit_mib);
    }
    buf_add_cstr(out, "]\n");
    return true;
}
