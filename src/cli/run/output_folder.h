/*
 * The output of jobs that were given as commands goes to a folder in the pool, which a node of a
 * cluster can reach too. `run` copies it from there, in the order of the jobs and each job's whole.
 */
#pragma once

#include "cli/job_output.h"
#include "cli/progress.h"

typedef struct {
    Arena *arena;
    const char *path; /* NULL until it is made */
    int32_t cluster, job_count;
    bool is_live;  /* its one job's output is shown as it comes */
    int output_fd; /* where standard output is shown */

    int32_t next; /* the job whose turn it is */
    int64_t offsets[2], starts;
    int64_t began_ms;
    bool told_of_wait, is_lost;
    bool is_unwanted; /* its reader has gone */
} OutputFolder;

/* Also removes those whose jobs left the queue over a week ago. */
bool output_folder_make(OutputFolder *folder, int32_t cluster, Error *err);

/* Appends stored lines that send to the folder each stream for which `cluster` names no file. */
void output_folder_assign(const OutputFolder *folder, const Ad *cluster, int32_t proc, Buf *lines);

/* Copies all of `name`, which may be "-", into the folder. Gives the path; or NULL. */
const char *output_folder_take_input(const OutputFolder *folder, const char *name, Error *err);

/* A BatchWatcher's `look`. */
bool output_folder_show(void *folder, const ProgressView *view, bool is_last, Error *err);

/* Unless a job may still write to it, or some of it could not be shown. */
void output_folder_remove(const OutputFolder *folder);
