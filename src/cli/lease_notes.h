/* What `status` says beneath its table of the pool's leases, and of who waits for what. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/* Of the jobs that make requests, which `auto` jobs do not. */
typedef struct {
    int64_t requested_mib;
    int64_t limit_mib; /* of their slots */
} RequestSum;

/* Appends " (rounded up to 896 MB)" if the limits come to more than the requests. */
void request_sum_add_limits(Buf *out, const RequestSum *sum);

/* Start it zeroed. */
typedef struct {
    int64_t total_mib;
    RequestSum requests; /* of the jobs that have leases, as are the next two */
    int64_t leased_mib, used_mib;
    int64_t reserved_mib; /* by the others */
    Buf waiters, next;
} LeaseNotes;

void lease_notes_add(LeaseNotes *notes, const Ad *slot);

/* Appends them, if there is anything to say, and frees them. `out` may be NULL. */
void lease_notes_finish(LeaseNotes *notes, Buf *out);
