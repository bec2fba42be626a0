/* What `status` says beneath its table of the pool's leases, and of who waits for what. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

/* Start it zeroed. */
typedef struct {
    int64_t total_mib;
    int64_t requested_mib, leased_mib, used_mib; /* of the jobs that have leases */
    Buf waiters, next;
} LeaseNotes;

void lease_notes_add(LeaseNotes *notes, const Ad *slot);

/* Appends them, if there is anything to say, and frees them. `out` may be NULL. */
void lease_notes_finish(LeaseNotes *notes, Buf *out);
