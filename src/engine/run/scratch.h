/*
 * A job's scratch folder, with .job.ad and .machine.ad in it. Most jobs never touch theirs, and
 * making and removing one costs a tenth of a trivial job, so one that is untouched is used again.
 */
#pragma once

#include "base/vec.h"
#include "engine/run/scratch_place.h"

#include <dirent.h>
#include <time.h>

#define JOB_AD_FILE ".job.ad"
#define MACHINE_AD_FILE ".machine.ad"

/* It holds no pointers or descriptors, so that it can pass between processes. */
typedef struct {
    char path[PATH_MAX]; /* empty if there is no folder */
    struct timespec made;
    uint64_t machine_hash; /* of the ad that was last written */
} Scratch;

typedef struct {
    Str job, machine;
} AdTexts;

/* Gives the folder a name that none has had, so that nothing left behind is in its way. */
void scratch_name(Scratch *scratch, const ScratchPlace *place);

bool scratch_make(Scratch *scratch, Error *err);

/* The first is for a folder in which no job is running. With the second, a job sees no part. */
bool scratch_write_ads(Scratch *scratch, AdTexts ads, Error *err);
bool scratch_replace_ads(const Scratch *scratch, AdTexts ads, Error *err);

/* Whether it is just as it was made. */
bool scratch_is_untouched(const Scratch *scratch);

/* Leaves a Scratch with no folder, even if something could not be removed. */
bool scratch_remove(Scratch *scratch, Error *err);

/* A measurement that is made a little at a time. A zeroed one has not begun. */
typedef struct {
    VEC(DIR *) folders; /* that it is within */
    int64_t bytes;
    int64_t taken_bytes; /* of the disk: less, if files have holes */
} DiskWalk;

/*
 * Goes on adding up the files, for at most `entry_limit` names. Returns false if there are more;
 * else the sum is whole, and the next call begins again. It enters no mount.
 */
bool scratch_measure(const Scratch *scratch, DiskWalk *walk, size_t entry_limit);

/* Leaves one that has not begun. */
void disk_walk_end(DiskWalk *walk);
