/*
 * skip_if_dataflow: a job need not run if its outputs are newer than all that it reads. What a run
 * that failed or was stopped has left is new too. So each output has a mark in the pool's folder,
 * from before a run begins until one has succeeded. All of this may block.
 */
#pragma once

#include "engine/run/run.h"

/* In doubt, the job is to run. */
bool dataflow_is_up_to_date(const Run *run);

bool dataflow_mark_unfinished(const Run *run, Error *err);
void dataflow_mark_finished(const Run *run);
