/* What /proc says of a process. Any process may be gone at any moment: that is no error. */
#pragma once

#include "base/buf.h"
#include "base/units.h"
#include "base/vec.h"

#include <sys/types.h>

typedef VEC(pid_t) PidVec;

/* Opens /proc/PID/NAME for reading, or gives -1. */
int proc_open(pid_t pid, const char *name);

/* Replaces `text` with /proc/PID/NAME. */
bool proc_read(pid_t pid, const char *name, Buf *text);

typedef struct {
    char state;  /* 'T' is stopped, 'Z' a zombie */
    bool forked; /* it has run no program since fork, so it may share pages with its forebears */
    bool is_exiting;
    bool is_io_worker; /* a thread of the kernel's own, for io_uring */
    pid_t parent;
    int threads;
    int64_t faults;
    int64_t user_cpu_us, system_cpu_us; /* with those of the children that it has reaped */
    int64_t start_ticks;
} ProcStat;

bool proc_parse_stat(Str text, ProcStat *stat);

/* `text` is scratch space. */
bool proc_read_stat(pid_t pid, ProcStat *stat, Buf *text);

bool proc_read_thread_stat(pid_t pid, pid_t tid, ProcStat *stat, Buf *text);

/* "xz (4711)", fit for a message. */
ShortText proc_name(pid_t pid);

/* A process whose first thread has ended shows as a zombie too, while the others run on. */
static inline bool proc_is_zombie(const ProcStat *stat)
{
    return stat->state == 'Z' && stat->threads <= 1;
}

/* All in bytes. `anon` and `mapped` are resident; `mapped` is files and shared memory together. */
typedef struct {
    int64_t virtual, anon, mapped;
    int64_t peak_virtual, shmem, swap; /* only status has these */
} ProcMemory;

/* statm costs a fifth of status. It leaves alone the fields that it lacks. */
void proc_parse_statm(Str text, ProcMemory *memory);
void proc_parse_status(Str text, ProcMemory *memory);

/* A process's share of its pages: each is divided by the number of processes that map it. */
typedef struct {
    int64_t anon_bytes; /* swap included */
    int64_t shmem_bytes;
    int64_t repeated_bytes; /* the rest of its anonymous memory, which is others' share */
} ProcShare;

/* Reads smaps_rollup. False if the kernel is too old to tell the kinds of page apart. */
bool proc_parse_rollup(Str text, ProcShare *share);

typedef struct {
    dev_t device;
    ino_t inode;
    bool is_sysv; /* then `inode` is the segment's id */
    int64_t share_bytes;
} ProcMapping;

/* Takes the next entry of smaps from `*rest`. */
bool proc_next_mapping(Str *rest, ProcMapping *mapping);

/* Appends the numbers in `text`, as in a children or cgroup.procs file. */
void proc_parse_pids(Str text, PidVec *pids);

/* Appends the numbered entries of /proc/PID/NAME ("task", "fd"); with a `pid` of 0, of /proc. */
void proc_list(pid_t pid, const char *name, PidVec *numbers);

/* Appends the children of all of a process's threads. */
void proc_list_children(pid_t pid, PidVec *children);

/* The pid given out last, from /proc/loadavg. While it stands still, nobody has forked. */
pid_t proc_parse_last_pid(Str text);

/* The highest that the machine gives out. */
pid_t proc_highest_pid(void);

/* Whether /proc is mounted with hidepid, and so may not show a process of our own user. */
bool proc_hides_processes(void);

/*
 * How far a resident size in statm or status may be from the truth, either way. It is 0 on kernels
 * that add up their counters for each reading, which this finds by trial.
 */
int64_t proc_counter_error_bytes(void);

int64_t page_bytes(void);
