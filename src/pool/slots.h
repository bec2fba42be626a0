/* A slot is what the pool has given to one run, from the order to the end of it. */
#pragma once

#include "pool/queue.h"

struct Slot {
    RunId run;
    bool in_slurm;
    int number;      /* N in slot1_N; 0 for a run that takes nothing from this machine */
    Amounts amounts; /* with any loan */
    int64_t loan_mib;
    char *assigned[MAX_RESOURCES]; /* "CUDA0,CUDA1", or NULL */
    int64_t started_ms;
    bool overtook; /* it started ahead of a job that was waiting for room */
    bool is_known; /* to its engine; in doubt only during recovery */

    bool is_ending;  /* its memory is about to be free */
    bool stops_fast; /* if it is stopped */
    bool order_due;

    bool may_grow;
    bool is_near_limit;
    int64_t room_mib; /* into which its guard lets it run while it asks for more */

    /* While the job asks for more memory. */
    bool wants_memory;
    bool lacks_room;
    int64_t used_mib;
    int64_t wanted_mib; /* beyond what it has */
    int64_t deadline_ms;
};

Slot *slot_find(const Pool *pool, JobId job);

/* Gives the job a slot of this size, and orders its run. The caller saves the job. */
Slot *slot_start(Pool *pool, Job *job, const Amounts *need);

/* Takes up the slot of a run that is already ordered, as the job's ad describes it. */
Slot *slot_adopt(Pool *pool, const Job *job);
void slot_free(Pool *pool, Slot *slot);

/* After an edit: a job that still waits in Slurm's queue asks for what it now requests. */
void slot_follow_requests(Slot *slot, const Site *site, Job *job);

void slot_add_memory(Pool *pool, Slot *slot, int64_t extra_mib);

/* Tells its guard at once how much room there now is. */
void slot_send_room(Pool *pool, Slot *slot);

/* After the next commit, the run is stopped or updated, whichever its job then calls for. */
void slot_order_change(Pool *pool, JobId job);
void slots_send_orders(Pool *pool);

/* What is not claimed on this machine. It is below 0 after the machine has shrunk. */
Amounts slots_unclaimed(const Pool *pool);

/* Appends the ads for `status`, as client_slots describes them. */
void slots_describe(Pool *pool, Buf *ads);
void slots_free(Pool *pool);
