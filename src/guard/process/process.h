/* One process of a job, with its /proc files kept open so that reading it is cheap. */
#pragma once

#include "base/map.h"
#include "sys/procfs.h"

#include <time.h>

typedef enum { FILE_STATM, FILE_STAT, FILE_STATUS, FILE_CHILDREN, PROCESS_FILE_COUNT } ProcessFile;

/* What the tally has made of a process so far. It is zeroed when the address space changes. */
typedef struct {
    bool is_counted;
    int64_t anon_bytes, shmem_bytes, faults;
    int64_t gained_bytes; /* since `faults` was read */
    bool awaits_census, is_in_census;
    ProcShare share; /* from the census under way, less what it has let go of since */
} ProcessCount;

typedef struct {
    pid_t pid;
    pid_t live_thread; /* its memory shows here; it differs from `pid` once that thread has ended */
    ProcStat stat;
    ProcMemory memory; /* zero while it borrows */
    bool borrows;      /* it runs in its parent's address space, as between vfork and exec */
    bool is_stopped;   /* by us, so it is ours to continue */
    bool is_hidden;    /* by hidepid: only its CPU clock can be read */
    int64_t cpu_ns;
    int64_t ran_at_ns;  /* when its CPU clock was last seen to have moved */
    int64_t read_at_ns; /* of the last full reading */
    ProcessCount count;

    /* Private. */
    bool keeps_files;
    int fds[PROCESS_FILE_COUNT];
    pid_t last_pids[2]; /* the machine's, at the last look for children and the one before */
    bool knows_children;
    clockid_t cpu_clock;
    bool has_alarm;
    timer_t alarm;
    int64_t alarm_cpu_ns;
} Process;

Process *process_new(pid_t pid, bool keeps_files);
void process_free(Process *process);

/* These two return false if the process is gone. Here and below, `text` is scratch space. */

/* Updates `ran_at_ns`. The clock of a running process moves only at the scheduler's ticks. */
bool process_check_clock(Process *process, int64_t now_ns);

/* `relatives` has the job's processes by pid. */
bool process_read_fully(Process *process, const Map *relatives, int64_t now_ns, Buf *text);

/* The cheap reading, which may be partial: false if only a full one can tell what happened. */
bool process_read_growth(Process *process, bool faults_matter, Buf *text);

/* The cheapest look: whether it is sure to have gained no more than `slack_bytes` since it was
 * read. */
bool process_is_level(Process *process, int64_t slack_bytes, Buf *text);

/* Whether its children are worth listing again. `last_pid` is the last that the machine gave out.
 */
bool process_may_have_forked(Process *process, pid_t last_pid, int64_t now_ns, Buf *text);

void process_list_children(Process *process, PidVec *children, Buf *text);

/* Has the kernel send us SIGCHLD when the process next uses the CPU. */
bool process_set_alarm(Process *process);
