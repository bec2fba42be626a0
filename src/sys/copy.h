/* Copying a file. */
#pragma once

#include "base/error.h"

/* Whether both paths lead to one file or folder. */
bool file_is_same(const char *a, const char *b);

/*
 * Copies the contents, permissions and date of `from`. A plain file at `to` is replaced only by a
 * whole copy; a link or a device there is written through.
 */
bool file_copy(const char *from, const char *to, Error *err);

/* The same, for a file that nobody will change again: where it can, it makes a hard link. */
bool file_link_or_copy(const char *from, const char *to, Error *err);
