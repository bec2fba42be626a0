/*
 * Shared memory that can outlive its mappings, and so may be in no process's figures: memfds,
 * files on a tmpfs such as /dev/shm, and System V segments. One is the job's if a process of the
 * job is seen to have it open for writing, or to have created it. Of a file that is older than the
 * job, only the growth is.
 */
#pragma once

#include "guard/process/tree.h"

typedef struct {
    int64_t total_bytes;
    int64_t found_at_ns; /* when the last new one turned up */

    /* Private. */
    Map by_id;
    VEC(struct Device) devices;
    int64_t job_began_epoch_ns;
    int64_t machine_bytes; /* all shared memory on the machine, at the last scan */
    int64_t scanned_at_ns, rest_until_ns;
    Buf text;
} Segments;

/* Call this just before a job starts. A zeroed Segments is ready for it. */
void segments_reset(Segments *segments);
void segments_free(Segments *segments);

void segments_scan(Segments *segments, const Tree *tree);

/* Scans if shared memory has moved anywhere on the machine, and the cost allows. */
void segments_follow(Segments *segments, const Tree *tree);

/* How much of a process's share of shared memory is already in `total_bytes`. */
int64_t segments_mapped_by(Segments *segments, const Process *process);
