/*
 * What a job has in the pool's spool between its runs, until it leaves the queue: a checkpoint,
 * and the folders of runs whose outputs could not be delivered.
 */
#pragma once

#include "engine/run/transfer.h"
#include "job/run.h"

typedef struct {
    const char *home;
    RunId run;
} SavedFiles;

/*
 * Saves the job's state from its scratch folder, and appends the names as a list. An earlier
 * checkpoint is replaced only by one that is whole, and on the disk.
 */
bool checkpoint_save(SavedFiles saved, const Transfer *transfer, Buf *names, Error *err);

/* Copies the checkpoint, if the job has one, over the inputs in the scratch folder. */
bool checkpoint_restore(SavedFiles saved, const Transfer *transfer, bool *found, int64_t *bytes,
                        Error *err);

/*
 * Takes a scratch folder out of its guard's hands, and gives its new path. With `may_copy` it goes
 * to the spool even from another disk.
 */
const char *scratch_keep(SavedFiles saved, const Transfer *transfer, bool may_copy);

void saved_files_forget(const char *home, JobId job);
