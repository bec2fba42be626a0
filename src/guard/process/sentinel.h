/* A small process that sleeps until this one dies, and then sweeps away what it left running. */
#pragma once

#include "base/error.h"
#include "guard/process/sweep.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 if there is none */
    int lifeline_fd;
} Sentinel;

bool sentinel_start(Sentinel *sentinel, GuardMark mark, Error *err);

/* Ends it without a sweep. */
void sentinel_dismiss(Sentinel *sentinel);
