/*
 * A submission's part in `-spool`: it copies each cluster's inputs into the pool's folder. It
 * claims (sys/claim.h) the cluster's number meanwhile, and the service removes the folder of any
 * cluster that is neither claimed nor queued. So a submit that is killed leaves nothing.
 */
#pragma once

#include "engine/run/tree_copy.h"

typedef struct {
    const char *home;
    Arena arena;
    int claims_fd;
    StrVec folders;
    TreeCopy copy;
    FileSet sources;
} Spooling;

/* On success, end it with spooling_end. */
bool spooling_begin(Spooling *spooling, const char *home, Error *err);

/* Copies what the job needs into the folder that its ad names. */
bool spooling_add_job(Spooling *spooling, const Ad *job, Error *err);

/* Call it before the commit. */
bool spooling_sync(Spooling *spooling, Error *err);

void spooling_end(Spooling *spooling, bool may_be_queued);
