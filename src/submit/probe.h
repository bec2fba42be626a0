/* Looks at the files that jobs name, and remembers the latest answers, since jobs share files. */
#pragma once

#include "base/map.h"

typedef struct {
    int64_t bytes;
    int64_t kib; /* with each file rounded up */
} FileSize;

typedef struct {
    int error; /* of stat; else 0 */
    bool is_folder;
    FileSize size; /* for a folder, see probe_size */
} FileFacts;

/* Zeroed, it is ready. */
typedef struct {
    bool offline; /* nothing is looked at: every path is an empty file that may be used */
    Arena arena;
    Map known;
} FileProbe;

FileFacts probe_stat(FileProbe *probe, const char *path);

/* Of a file, or of all the files beneath a folder. Nothing, if it is missing. */
FileSize probe_size(FileProbe *probe, const char *path);

/* Each gives the errno that stands in the way, or 0. */
int probe_readable(FileProbe *probe, const char *path);
int probe_folder_writable(FileProbe *probe, const char *path);

/* Whether the file begins with a #! line that ends in CRLF. */
bool probe_is_crlf_script(FileProbe *probe, const char *path);

void probe_free(FileProbe *probe);
