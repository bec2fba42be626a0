/*
 * Where every start is a wait in another scheduler's queue, a program of which nothing is known
 * sends a few `auto` jobs first. The rest are sized from them, once one has run to its end or all
 * have been steady for a while.
 */
#pragma once

#include "pool/runs/programs.h"

/* Whether a job that awaits sizing must wait for the pilots. */
bool pilots_hold_back(const Pool *pool, Program *program, const Job *job);

/* Of any run of that program. */
void pilots_take_report(Pool *pool, Program *program, const RunReport *report);

void pilots_tick(Pool *pool);
