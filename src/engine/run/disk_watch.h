/* Watches a local scratch folder as its job runs, in slices, so that memory is never unwatched. */
#pragma once

#include "engine/run/run.h"

typedef struct {
    DiskWalk walk;
    int64_t due_ms, measure_ms;
} DiskWatch;

void disk_watch_begin(DiskWatch *watch);

/*
 * Call it when it is due. It raises the run's `disk_bytes`; and it fails the run, which must then
 * be killed, if that is about to fill the pool's own disk.
 */
void disk_watch_look(DiskWatch *watch, Run *run);

/* The wait between two measurements. */
enum { DISK_INTERVAL_MS = 5000 };
