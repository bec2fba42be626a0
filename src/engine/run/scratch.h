/*
 * A job's scratch folder, with .job.ad and .machine.ad in it. Most jobs never touch theirs, and
 * making and removing one costs a tenth of a trivial job, so one that is untouched is used again.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <dirent.h>

#define JOB_AD_FILE ".job.ad"
#define MACHINE_AD_FILE ".machine.ad"

typedef struct {
    int fd;
    Buf text; /* what the file holds */
} AdFile;

/* A zeroed Scratch has no folder. */
typedef struct {
    char *path;
    int fd;
    AdFile job_ad, machine_ad;
    VEC(DIR *) walk; /* the folders that a measurement is within */
    int64_t walked_bytes;
} Scratch;

/* The folder of the guard called `name`, in `parent`. */
const char *scratch_path(Arena *arena, const char *parent, const char *name);

/* Makes the folder, which must be new. */
bool scratch_make(Scratch *scratch, const char *path, Error *err);

bool scratch_write_ads(Scratch *scratch, Str job_ad, Str machine_ad, Error *err);

/* Whether no name in it has come or gone since it was made. */
bool scratch_is_untouched(const Scratch *scratch);

/*
 * Goes on adding up the files, for at most `entry_limit` names. Returns false if there are more;
 * else it gives the sum, and the next call begins again.
 */
bool scratch_measure(Scratch *scratch, size_t entry_limit, int64_t *bytes);

/* Both leave a Scratch that has no folder. */
void scratch_remove(Scratch *scratch);
void scratch_abandon(Scratch *scratch);
