#include "wrapper/beacon.h"

#include "base/vec.h"
#include "guard/process/sweep.h"
#include "sys/clock.h"
#include "sys/fd.h"
#include "sys/kernel_file.h"
#include "sys/procfs.h"
#include "wrapper/attributes.h"
#include "wrapper/tidings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Then USED-LIMIT-RANDOM. The last keeps anybody from taking the name first. */
#define NAME_PREFIX "plimsoll-stopped-"

enum {
    BACKLOG = 64,
    WATCHER_PATIENCE_MS = 30 * 1000,
    LOOK_EVERY_MS = 1000,

    /* The startd may learn a JobPid only from the starter's next report, one in 300 s. */
    HOLD_PATIENCE_MS = 360 * 1000,

    /* A cron job's line has room for 8 KB, and no one user may fill it. The rest wait their turn.
     */
    MOST_LISTED = 150,
    MOST_LISTED_PER_USER = 50,
};

socklen_t abstract_address(struct sockaddr_un *address, Str name)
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
    socklen_t length = abstract_address(&address, buf_str(&name));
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

bool await_order_to_stop(int signal_fd, int64_t patience_ms)
{
    int64_t until_ms = clock_steady_ms() + patience_ms;
    while (!is_told_to_stop(signal_fd)) {
        int64_t left_ms = until_ms - clock_steady_ms();
        if (left_ms <= 0)
            return false;
        poll(&(struct pollfd){signal_fd, POLLIN}, 1, (int)left_ms);
    }
    return true;
}

bool beacon_show(Overrun overrun, const char *watcher, int signal_fd, Error *err)
{
    AUTO_CLOSE int beacon_fd = open_beacon(overrun);
    if (beacon_fd < 0)
        return fail_errno(err, "cannot open a socket for the startd's watcher");

    int64_t began_ms = clock_steady_ms(), watched_ms = began_ms;
    while (!is_told_to_stop(signal_fd)) {
        if (clock_steady_ms() - watched_ms > WATCHER_PATIENCE_MS)
            return fail(err, "the startd's cron job PLIMSOLL is not running");
        if (clock_steady_ms() - began_ms > HOLD_PATIENCE_MS)
            return fail(err, "the startd did not answer");
        struct pollfd fds[] = {{signal_fd, POLLIN}, {beacon_fd, POLLIN}};
        poll(fds, COUNT_OF(fds), LOOK_EVERY_MS);

        /* A visitor may be the watcher of another startd on this machine. */
        AUTO_CLOSE int visitor_fd = accept4(beacon_fd, NULL, NULL, SOCK_CLOEXEC);
        if (watcher && *watcher ? tidings_send(watcher, TIDING_NONE, "") : visitor_fd >= 0)
            watched_ms = clock_steady_ms();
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
    socklen_t length = abstract_address(&address, name), owner_size = sizeof *owner;
    AUTO_CLOSE int fd = new_socket();
    return fd >= 0 && connect(fd, (struct sockaddr *)&address, length) == 0 &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, owner, &owner_size) == 0 && owner->pid > 0 &&
           !pid_has_changed_hands(owner);
}

/* Our own parent is the startd, so no job can pass for a starter. */
static bool find_starter(pid_t pid, Buf *text)
{
    enum { MOST_GENERATIONS = 4 };
    ProcStat stat;
    for (int i = 0; i < MOST_GENERATIONS && proc_read_stat(pid, &stat, text); i++) {
        if (stat.parent == getppid())
            return i > 0 && proc_read(pid, "cmdline", text);
        pid = stat.parent;
    }
    return false;
}

/* "condor_starter\0-f\0-local-name\0slot_type_1\0-a\0slot1_1\0submit.example.org\0" */
static Str slot_name_in(Str arguments)
{
    enum { LONGEST_NAME = 20 };
    Str name = STR(""), flag = STR("");
    for (Str word; arguments.len; flag = word) {
        str_cut(arguments, '\0', &word, &arguments);
        if (str_is(flag, "-a") || str_is(flag, "-slot-name"))
            name = word;
    }
    for (size_t i = 0; i < name.len; i++) {
        if (!(i ? ascii_is_word : ascii_is_alpha)(name.ptr[i]) || i == LONGEST_NAME)
            return STR("");
    }
    return name;
}

static void list_by_slot(Buf *out, pid_t pid, Overrun overrun)
{
    AUTO_BUF Buf text = {0};
    Str name = find_starter(pid, &text) ? slot_name_in(buf_str(&text)) : STR("");
    if (name.len)
        buf_printf(out, STR_FMT "={%" PRId64 ",%" PRId64 ",%" PRId64 "};", STR_ARG(name),
                   overrun.used_mib, overrun.limit_mib, clock_epoch_s());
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

bool beacons_list(Buf *by_pid, Buf *by_slot, Error *err)
{
    AUTO_BUF Buf sockets = {0};
    if (!kernel_file_read(AT_FDCWD, "/proc/self/net/unix", &sockets))
        return fail_errno(err, "cannot read /proc/self/net/unix");

    AUTO_VEC Owners listed = {0};
    buf_add_cstr(by_pid, ATTR_STOPPED " = [");
    buf_add_cstr(by_slot, ATTR_STOPPED_SLOTS " = [");
    Str rest = buf_str(&sockets), line, name;
    while (listed.count < MOST_LISTED && str_next_line(&rest, &line)) {
        Overrun overrun;
        struct ucred owner;
        if (!parse_beacon(line, &name, &overrun) || !find_owner(name, &owner) ||
            !deserves_a_place(&listed, &owner))
            continue;
        VEC_PUSH(&listed, owner);
        list_by_slot(by_slot, owner.pid, overrun);
        buf_printf(by_pid, "p%d={%" PRId64 ",%" PRId64 "};", owner.pid, overrun.used_mib,
                   overrun.limit_mib);
    }
    buf_add_cstr(by_pid, "]\n");
    buf_add_cstr(by_slot, "]\n");
    return true;
}
