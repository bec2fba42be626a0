/*
 * More memory for running jobs. A job over its limit asks, and meanwhile runs on into the room that
 * its guard knows to be unclaimed, or is held. It takes its next retry step in place, or borrows
 * what nobody has claimed, or waits a while for room, or is refused. Slots and loans together never
 * pass the pool's memory.
 */
#pragma once

#include "pool/slots.h"

/* Takes a RUN_WANTS_MEMORY report. The answer comes from growth_work. */
void growth_ask(Pool *pool, Slot *slot, const RunReport *report);

/* Answers the jobs that can be answered, and takes back loans if the machine runs short. */
void growth_work(Pool *pool);

/* How far past its limit a job may run before it has an answer. */
int64_t growth_room_mib(const Pool *pool, const Slot *slot);

/* Only jobs that are near their limits have that figure kept up to date. */
void growth_note_usage(Pool *pool, Slot *slot, const Job *job);
void growth_send_rooms(Pool *pool);

/* What paused jobs are waiting for. They come before jobs that have not started. */
int64_t growth_wanted_mib(const Pool *pool);

/* Evicts borrowers until this much will be free. False, and evicts none, if loans are too few. */
bool growth_call_in_loans(Pool *pool, int64_t short_mib);

/* Whether the machine itself, whoever uses it, is close to the kernel's OOM killer. */
bool growth_machine_is_short(Pool *pool);
