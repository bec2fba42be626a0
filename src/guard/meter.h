/* The ways to measure a job's memory, and the choice among them. */
#pragma once

#include "base/error.h"

typedef enum { METER_AUTO, METER_CGROUP, METER_PROCFS } MeterChoice;

/* Reads "auto", "cgroup" or "procfs". */
bool meter_choice_parse(Str text, MeterChoice *choice);

typedef struct {
    const char *name; /* "cgroup v2", "cgroup v1" or "procfs"; static */
    char why[512];
} MeterNote;

/*
 * Says which meter a supervisor would use, and why. It fails if `choice` cannot be had.
 *
 * A process that starts guards calls this before it has any child, and meter_release before it
 * exits: cgroup v2 gives memory control only to the children of a cgroup that holds no process,
 * so the caller may have to step down into a leaf of its own cgroup, which its guards inherit.
 */
bool meter_prepare(MeterChoice choice, MeterNote *note, Error *err);

/* Steps back out of that leaf and removes it, unless others are still using it. */
void meter_release(void);
