/* The site's transforms, applied to a batch of jobs on their way into the store. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"
#include "config/config.h"

typedef struct {
    const Ad *cluster;
    JobId first;
    int64_t now;
    Str deltas; /* as on the wire; with transforms, it comes to point into `rewritten` */
    Buf *rewritten;
    Buf *warnings; /* gains each that it does not have */
} Arrivals;

/* Fails where a schedd would refuse a job. */
bool arrivals_transform(Arrivals *arrivals, const Config *config, Error *err);
