/* One movement of files and folders, by HTCondor's rules. It goes on after a failure. */
#pragma once

#include "base/error.h"
#include "engine/run/remaps.h"

#include <sys/stat.h>

/* Files by their identity. A zeroed set is empty, and lives in `by_identity.arena`. */
typedef struct {
    Map by_identity;
} FileSet;

void file_set_add(FileSet *set, const struct stat *file);
bool file_set_has(const FileSet *set, const struct stat *file);

typedef enum {
    COPY_PRIVATE,       /* into a folder of ours; the sources may yet change */
    COPY_DELIVERY,      /* among the user's files: see file_deliver */
    COPY_DELIVERY_NEW,  /* likewise, but only where nothing is yet */
    COPY_DELIVERY_KEPT, /* a delivery that may be made again from the same files */
} CopyManner;

typedef enum {
    SELECT_ENTRY,  /* copy it, be it only an empty folder */
    SELECT_WITHIN, /* a folder, for the sake of whatever in it is selected */
    SELECT_NONE,
} CopySelection;

typedef struct {
    Arena *arena;
    const char *from, *to; /* folders */
    CopyManner manner;
    bool keeps_paths;     /* a relative path stays as it is, rather than lose its folders */
    bool keeps_links;     /* within a folder, even links to files stay links */
    const Remaps *remaps; /* may be NULL */
    FileSet *sources;     /* if not NULL, it gains each file that is read */

    /* If not NULL, it is asked about each name within a folder. `entry` is from lstat. */
    CopySelection (*select)(const void *context, const char *path, const struct stat *entry);

    /* If not NULL: where to keep a copy of the file `to` before `from` replaces it, or NULL. */
    const char *(*name_backup)(const void *context, const char *from, const char *to);

    /* If not NULL: the file to read in place of one that is listed. */
    const char *(*find_source)(const void *context, const char *path);
    const void *context; /* for all three */

    size_t backup_count;
    const char *last_backup;
    int64_t bytes;
    bool failed;
    bool left_behind;                      /* something that exists was not copied */
    Error err;                             /* the first failure */
    bool has_tried_sync, is_source_synced; /* private */
    Map unsynced;                          /* private */
} TreeCopy;

/* An item of a job's list. One that ends in a slash stands for what the folder holds. */
void tree_copy_item(TreeCopy *copy, Str item);

/* Where a copy with remaps would put that item. NULL if it stands for what a folder holds. */
const char *tree_copy_destination(const TreeCopy *copy, Str item);

/* All that `from` holds. */
void tree_copy_contents(TreeCopy *copy);

/* One file, to a path of the caller's choice. */
void tree_copy_file(TreeCopy *copy, const char *from, const char *to);

/* Counts a file that something else wrote among those to be synced. */
void tree_copy_include(TreeCopy *copy, const char *path);

/* Makes all that was written survive a power cut. */
void tree_copy_sync(TreeCopy *copy);
