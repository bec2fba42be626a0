/* Hands over each job of an event log as an ad, with what the log knows of its use of memory. */
#pragma once

#include "classad/ad.h"
#include "eventlog/reader.h"

/* Is handed each job, which lives only for the call. */
typedef struct {
    void (*take)(void *context, const Ad *job);
    void *context;
} JobSink;

bool log_usage_read(EventReader *reader, const char *log_name, JobSink sink, Error *err);
