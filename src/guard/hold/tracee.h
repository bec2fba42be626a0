/* What can be learnt of a thread that we may trace: its memory, its call, its files, its signals.
 */
#pragma once

#include "base/buf.h"
#include "guard/hold/registers.h"

#include <stddef.h>

bool tracee_read(pid_t tid, uint64_t address, void *into, size_t length);

/* The call that it is asleep or stopped in. False if it is in none, is running, or is hidden. */
bool tracee_read_call(pid_t tid, Call *call);

/* Each is 0 if there is none. */
pid_t tracee_process(pid_t tid);
pid_t tracee_tracer(pid_t tid);

/* Whether its process has a handler for the signal. */
bool tracee_catches(pid_t tid, int signal);

/* Whether a signal that it has not blocked is waiting for it. */
bool tracee_has_signal(pid_t tid);

/* Whether the program that it has just begun would have had more rights, were it not traced. */
bool tracee_lost_privilege(pid_t tid);

/* The ids of the thread's children, between spaces. */
void tracee_list_children(pid_t pid, pid_t tid, Buf *text);

/* Whether any in that list, dead or alive, was cloned to send no SIGCHLD when it ends. */
bool tracee_any_is_silent(Str children);

typedef enum {
    FILE_KIND_OTHER, /* a read gives what there is, and nothing is known of a short write */
    FILE_KIND_EMPTY, /* /dev/null, or a folder */
    FILE_KIND_POLL_SET,
    FILE_KIND_RING,
    FILE_KIND_STORED,  /* a file or a disk: all of it is there */
    FILE_KIND_ENDLESS, /* /dev/zero, /dev/urandom and their like */
    FILE_KIND_PIPE,
    FILE_KIND_SOCKET,
    FILE_KIND_TERMINAL,
} FileKind;

typedef struct {
    FileKind kind;
    bool blocks; /* it is not O_NONBLOCK */
    bool can_read, can_write;
    uint64_t inode;
} TraceeFile;

TraceeFile tracee_file(pid_t tid, int fd);

/* These two take the process's id, and need Linux 5.6. */

/* SOCK_STREAM and so on; 0 if it cannot be told. */
int tracee_socket_type(pid_t pid, int fd);

/* How many bytes a blocking read waits for: SO_RCVLOWAT, or a terminal's VMIN. Usually 1. */
int64_t tracee_least_read(pid_t pid, int fd);
