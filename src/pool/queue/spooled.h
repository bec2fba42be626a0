/*
 * The end of what `submit -spool` keeps in the pool's folder. A cluster's inputs go when its last
 * job has left the queue. A job's outputs go when it leaves, but only if they have been fetched.
 */
#pragma once

#include "pool/state.h"

void spooled_note_departure(Pool *pool, const Job *job);
void spooled_note_end(Pool *pool, const Ad *cluster);

/* Removes what those two noted. Call it after the commit. */
void spooled_clear(Pool *pool);

/* If it is due, removes the inputs that a killed submit or a crash has left with no cluster. */
void spooled_sweep(Pool *pool);
