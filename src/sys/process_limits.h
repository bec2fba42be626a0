/* What a process hands down to its children unasked: its umask, nice value and resource limits. */
#pragma once

#include "base/buf.h"

#include <sys/resource.h>
#include <sys/types.h>

typedef struct {
    mode_t umask;
    int nice;
    struct rlimit of[RLIM_NLIMITS];
} ProcessLimits;

/* Those of this process, which must have one thread. */
ProcessLimits process_limits_own(void);

/* Appends the finite resource limits: "core=0: nofile=1024:4096", each SOFT:HARD. */
void process_limits_format(Buf *out, const ProcessLimits *limits);

/*
 * The reverse, for the resource limits alone. With `portable_only`, those by which a site rations
 * one machine (CPU time, memory, processes) are left as they were.
 */
void process_limits_parse(ProcessLimits *limits, Str text, bool portable_only);

/*
 * Cuts `wanted` down to what a child of a process with `own` can be given with no privilege.
 * Appends the names of the soft limits that it had to lower, and "nice" if it had to raise that.
 */
void process_limits_fit(ProcessLimits *wanted, const ProcessLimits *own, Buf *names);

/* Whether that process is nicer than this one or has a lower hard limit, and is in no way freer. */
bool process_is_more_confined(pid_t pid);

/* Each guard and each client takes a descriptor. Jobs get their submitters' limits, not this. */
void descriptor_limit_raise(void);
