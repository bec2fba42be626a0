/*
 * The copy of plimsoll-static that goes with jobs. HTCondor fetches an executable only when a job
 * starts, perhaps days later, so the copy is made beside the jobs' own files and never changes.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Under this name the program stands in for condor_submit, for the nodes of a DAG. */
#define NODE_SUBMITTER_NAME "plimsoll-submit"

typedef struct {
    const char *guard;     /* .plimsoll/HASH/plimsoll-job, in full */
    const char *submitter; /* the same file, beside it */
} Staged;

/* Finds where the copy belongs, and with `makes_it` sees that it is there. */
bool staging_prepare(Arena *arena, bool makes_it, Staged *staged, Error *err);
