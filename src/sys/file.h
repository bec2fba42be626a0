/* Whole files and folders. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sys/types.h>

/* A descriptor to read and close, or -1. "-" is standard input. */
int file_open_input(const char *path);

/* Reads a whole file into `arena`, with a NUL after it. A `path` of "-" is standard input. */
bool file_read(Arena *arena, const char *path, size_t limit_bytes, Str *text, Error *err);

typedef enum {
    FILE_ATOMIC,  /* readers see the old file or the new one, never a part */
    FILE_DURABLE, /* and the new one survives a power cut */
} FileSafety;

/* Writes a new file beside `path` and renames it into place. The umask applies to `mode`. */
bool file_replace(const char *path, Str text, mode_t mode, FileSafety safety, Error *err);

/* Makes what a file holds survive a power cut. */
bool file_sync(const char *path, Error *err);

/* Makes the names in a folder survive a power cut. */
bool folder_sync(const char *path, Error *err);

/* Like mkdir -p; `mode` is for each folder that it makes. */
bool folder_make(const char *path, mode_t mode, Error *err);

/* Like rm -rf, at any depth, read-only folders included. It enters no link and no mount. */
bool folder_remove(const char *path, Error *err);
