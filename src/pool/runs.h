/* The pool's side of the engines: opening them, recovering their runs, and taking their reports. */
#pragma once

#include "pool/state.h"

bool runs_open(Pool *pool, Error *err);
void runs_close(Pool *pool);

/* Gives the engines these settings, and completes the settings' machine with what they know. */
bool runs_configure(Pool *pool, Settings *settings, Error *err);

/* After a change of settings, whose resources may be others. */
void runs_rebuild_slots(Pool *pool);

/* Under Slurm the machine is the largest node. Returns whether that has changed. */
bool runs_follow_cluster_size(Pool *pool, Settings *settings);
