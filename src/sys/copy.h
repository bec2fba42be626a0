/* Copying a file. A copy is made under another name and renamed, so none is ever seen in part. */
#pragma once

#include "base/error.h"

#include <limits.h>

/* Copies the contents, permissions and date of `from`. It replaces a file or a link at `to`. */
bool file_copy(const char *from, const char *to, Error *err);

typedef enum {
    SOURCE_SPENT,  /* nobody will use it again, so the delivery may be a hard link */
    SOURCE_SYNCED, /* likewise, and it is on the disk already */
    SOURCE_KEPT,   /* it must stay as it is, whatever is done to the delivered file */
} DeliverySource;

/*
 * Puts a file among a user's own, with the outcome of writing to
 * `to`: links are followed, a read-only file is refused, a device or pipe is written to, and the
 * group is that of the old file, or else what its folder gives.
 * An old file gives way only to one that is on the disk; a new one is left for file_sync.
 */
bool file_deliver(const char *from, const char *to, DeliverySource source, Error *err);

/* False if either cannot be read. */
bool files_have_same_bytes(const char *first, const char *second);

/* Makes `to` a link to where the link `from` points. It replaces nothing but a link. */
bool link_copy(const char *from, const char *to, Error *err);

/*
 * From now on `note` holds the path of the unfinished copy, or "". If it is in shared memory,
 * whoever kills this process can remove that file.
 */
void copy_note_drafts_in(char note[static PATH_MAX]);
