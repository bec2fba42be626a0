#include "guard/hold/tracee.h"

#include "sys/fd.h"
#include "sys/procfs.h"

#include <fcntl.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <termios.h>
#include <unistd.h>

enum { NULL_MINOR = 3, HARDWARE_RANDOM_MINOR = 183, KERNEL_LOG_MINOR = 11 };

bool tracee_read(pid_t tid, uint64_t address, void *into, size_t length)
{
    struct iovec ours = {into, length};
    struct iovec theirs = {(void *)address, length}; /* NOLINT(performance-no-int-to-ptr) */
    return process_vm_readv(tid, &ours, 1, &theirs, 1, 0) == (ssize_t)length;
}

/* 232 0x3 0x7ffc0b6c 0x400 0xffffffff 0x0 0x8 0x7ffc0b60 0x7f2c1a3e; or "running", or "-1 ..." */
bool tracee_read_call(pid_t tid, Call *call)
{
    AUTO_BUF Buf text = {0};
    if (!proc_read(tid, "syscall", &text) || !ascii_is_digit(*buf_cstr(&text)))
        return false;
    char *rest;
    call->number = strtol(text.ptr, &rest, 10);
    for (size_t i = 0; i < COUNT_OF(call->args); i++)
        call->args[i] = strtoull(rest, &rest, 16);
    return true;
}

/* The number after `key` in /proc/TID/NAME, or 0. */
static uint64_t read_field(pid_t tid, const char *name, const char *key, int base)
{
    AUTO_BUF Buf text = {0};
    const char *field = proc_read(tid, name, &text) ? strstr(buf_cstr(&text), key) : NULL;
    return field ? strtoull(field + strlen(key), NULL, base) : 0;
}

pid_t tracee_process(pid_t tid)
{
    return (pid_t)read_field(tid, "status", "\nTgid:", 10);
}

pid_t tracee_tracer(pid_t tid)
{
    return (pid_t)read_field(tid, "status", "\nTracerPid:", 10);
}

bool tracee_catches(pid_t tid, int signal)
{
    return read_field(tid, "status", "\nSigCgt:", 16) >> (signal - 1) & 1;
}

bool tracee_has_signal(pid_t tid)
{
    return (read_field(tid, "status", "\nSigPnd:", 16) |
            read_field(tid, "status", "\nShdPnd:", 16)) &
           ~read_field(tid, "status", "\nSigBlk:", 16);
}

bool tracee_lost_privilege(pid_t tid)
{
    char program[32];
    snprintf(program, sizeof program, "/proc/%d/exe", tid);
    struct stat file;
    return stat(program, &file) != 0 || file.st_mode & (S_ISUID | S_ISGID) ||
           getxattr(program, "security.capability", NULL, 0) > 0;
}

static bool ends_without_signal(pid_t pid)
{
    enum { STATE = 3, EXIT_SIGNAL = 38 }; /* numbered as in proc(5) */
    AUTO_BUF Buf text = {0};
    const char *name_end = proc_read(pid, "stat", &text) ? strrchr(buf_cstr(&text), ')') : NULL;
    Str rest = str_from(name_end ? name_end + 1 : ""), field;
    for (int number = STATE; str_next_token(&rest, " ", &field); number++) {
        if (number == EXIT_SIGNAL)
            return str_equal(field, STR("0"));
    }
    return false;
}

void tracee_list_children(pid_t pid, pid_t tid, Buf *text)
{
    char children[32];
    snprintf(children, sizeof children, "task/%d/children", tid);
    if (!proc_read(pid, children, text))
        buf_clear(text);
}

bool tracee_any_is_silent(Str children)
{
    Str word;
    for (int64_t child; str_next_token(&children, " ", &word);) {
        if (str_to_int(word, &child) && ends_without_signal((pid_t)child))
            return true;
    }
    return false;
}

static FileKind kind_of_device(unsigned major, unsigned minor)
{
    if (major == MEM_MAJOR && minor == NULL_MINOR)
        return FILE_KIND_EMPTY;
    if ((major == MEM_MAJOR && minor != KERNEL_LOG_MINOR) ||
        (major == MISC_MAJOR && minor == HARDWARE_RANDOM_MINOR))
        return FILE_KIND_ENDLESS;
    bool is_pseudo_terminal =
        major >= UNIX98_PTY_SLAVE_MAJOR && major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT;
    return is_pseudo_terminal || major == TTY_MAJOR || major == TTYAUX_MAJOR ? FILE_KIND_TERMINAL
                                                                             : FILE_KIND_OTHER;
}

static FileKind kind_of(const struct statx *file)
{
    switch (file->stx_mode & S_IFMT) {
    case S_IFREG: /* those that the kernel makes up have no size, and some of them block */
        return file->stx_size ? FILE_KIND_STORED : FILE_KIND_OTHER;
    case S_IFBLK:
        return FILE_KIND_STORED;
    case S_IFDIR:
        return FILE_KIND_EMPTY;
    case S_IFIFO:
        return FILE_KIND_PIPE;
    case S_IFSOCK:
        return FILE_KIND_SOCKET;
    case S_IFCHR:
        return kind_of_device(file->stx_rdev_major, file->stx_rdev_minor);
    default:
        return FILE_KIND_OTHER;
    }
}

static FileKind kind_by_name(const char *link)
{
    char name[32] = "";
    if (readlink(link, name, sizeof name - 1) > 0 && strcmp(name, "anon_inode:[eventpoll]") == 0)
        return FILE_KIND_POLL_SET;
    return strcmp(name, "anon_inode:[io_uring]") == 0 ? FILE_KIND_RING : FILE_KIND_OTHER;
}

TraceeFile tracee_file(pid_t tid, int fd)
{
    char link[48], info[32];
    snprintf(link, sizeof link, "/proc/%d/fd/%d", tid, fd);
    snprintf(info, sizeof info, "fdinfo/%d", fd);
    struct statx file; /* DONT_SYNC: it must not wait for a file server */
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE | STATX_INO, &file) != 0)
        return (TraceeFile){FILE_KIND_OTHER};
    uint64_t flags = read_field(tid, info, "\nflags:", 8);
    return (TraceeFile){.kind = kind_of(&file) ?: kind_by_name(link),
                        .blocks = !(flags & O_NONBLOCK),
                        .can_read = (flags & O_ACCMODE) != O_WRONLY,
                        .can_write = (flags & O_ACCMODE) != O_RDONLY,
                        .inode = file.stx_ino};
}

static int borrow_descriptor(pid_t pid, int fd)
{
    AUTO_CLOSE int process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    return (int)syscall(SYS_pidfd_getfd, process_fd, fd, 0);
}

static int socket_option(int fd, int option)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

int tracee_socket_type(pid_t pid, int fd)
{
    AUTO_CLOSE int borrowed = borrow_descriptor(pid, fd);
    return socket_option(borrowed, SO_TYPE);
}

int64_t tracee_least_read(pid_t pid, int fd)
{
    AUTO_CLOSE int borrowed = borrow_descriptor(pid, fd);
    if (socket_option(borrowed, SO_TYPE) == SOCK_STREAM)
        return socket_option(borrowed, SO_RCVLOWAT);

    /* A pseudo-terminal's master shows the settings of its slave, and heeds none of them. */
    struct termios terminal;
    bool counts_bytes = tcgetattr(borrowed, &terminal) == 0 && !(terminal.c_lflag & ICANON) &&
                        !terminal.c_cc[VTIME] && ptsname_r(borrowed, (char[32]){0}, 32) != 0;
    return counts_bytes ? terminal.c_cc[VMIN] : 1;
}
