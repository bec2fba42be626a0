/* Follows each job through an event log, and sums it up as the ad that a history would hold. */
#pragma once

#include "base/map.h"
#include "classad/ad.h"
#include "eventlog/reader.h"

/* Is handed each job, which lives only for the call. */
typedef struct {
    void (*take)(void *context, const Ad *job);
    void *context;
} JobSink;

/* Jobs that earlier logs held, since a DAG's are in two. Set the map's arena and zero the rest. */
typedef struct {
    Map jobs;
    size_t repeats;
} SeenJobs;

bool log_usage_read(EventReader *reader, const char *log_name, SeenJobs *seen, JobSink sink,
                    Error *err);
