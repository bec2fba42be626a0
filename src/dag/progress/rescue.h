/* Rescue files, FILE.rescue001 and on, in HTCondor's format: which nodes need not be run again. */
#pragma once

#include "dag/progress/progress.h"

const char *rescue_file(Arena *arena, const DagOptions *options, int number);

/* The highest number that there is a file for, or 0. */
int rescue_newest(const DagOptions *options, const DagSettings *settings);

/* The number of the one to start from, or 0. */
int rescue_chosen(const DagOptions *options, const DagSettings *settings);

/* Renames those above `number` to NAME.old. */
bool rescue_set_aside(const DagOptions *options, const DagSettings *settings, int number,
                      Error *err);

void rescue_format(Buf *out, const DagProgress *progress, const DagOptions *options);
bool rescue_write(const DagProgress *progress, const DagOptions *options, int number, Error *err);

/* Has the DAG start from that file: one of its numbered ones, or any other, as from a save point.
 */
void rescue_choose(Arena *arena, DagOptions *options, const char *path);
