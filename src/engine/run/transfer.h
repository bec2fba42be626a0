/* HTCondor's file transfer, between a job's Iwd and its scratch folder. */
#pragma once

#include "base/error.h"
#include "base/job_id.h"
#include "base/map.h"
#include "classad/ad.h"

/* Fill in the first five fields. On failure, each function gives an errno in `err->code`. */
typedef struct {
    Arena *arena;
    const Ad *job;
    const char *iwd, *scratch;
    const char *spool; /* holds the job's files between its runs */
    Map staged;        /* by name: what came in, as it was then */
    Map remaps;
    int64_t bytes_in, bytes_out;
    bool undelivered; /* an output exists, and could not be put in its place */
} Transfer;

/*
 * Whether the job runs in its scratch folder. IF_NEEDED, the default, means that it does only if
 * it would find its Iwd laid out otherwise than it expects.
 */
bool transfer_is_wanted(const Ad *job);

const char *transfer_spool_folder(Arena *arena, const char *home, JobId job);

/* Brings the inputs, and what an earlier run saved. `*program` changes to the copy of it. */
bool transfer_in(Transfer *transfer, const char **program, Error *err);

/* Where the output called `name` belongs. Only after transfer_in. */
const char *transfer_destination(const Transfer *transfer, const char *name);

/* Delivers every output that it can, even after one has failed. */
bool transfer_out(Transfer *transfer, Error *err);

/* Saves the outputs so far for the job's next run, and appends their names as a list. */
bool transfer_save(Transfer *transfer, Buf *names, Error *err);
