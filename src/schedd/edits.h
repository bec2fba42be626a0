/*
 * Remedies as calls of condor_qedit and condor_release. Each call is one transaction, and its
 * constraint repeats what was seen, so it passes over a job that has changed since.
 */
#pragma once

#include "schedd/plan.h"
#include "schedd/tools.h"

/* Jobs that one call changes alike. */
typedef struct {
    Remedies remedies; /* in order of id */
    ToolCommand command;
} Edit;

typedef struct {
    VEC(Edit) edits;  /* held jobs come first */
    size_t postponed; /* jobs that would have taken too many calls */
    int64_t held_by;  /* the time of the latest hold that is being answered */
} Edits;

Edits edits_make(Arena *arena, const Schedd *schedd, const Remedies *remedies, int64_t now);

/* Each of these takes as many of the jobs as one call can name. */
Edit edits_release(Arena *arena, const Schedd *schedd, Remedies *held, int64_t held_by);
Edit edits_prompt(Arena *arena, const Schedd *schedd, Remedies *stopped, int64_t now);
