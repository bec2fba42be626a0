/* What a job was asked to do, and what it has written. */
#pragma once

#include "base/error.h"
#include "base/job_id.h"
#include "classad/ad.h"

#define LITERAL_DOLLARS "$$(DOLLARDOLLAR)"

/* Its row of its queue statement, if `run` submitted it. */
#define ATTR_ITEM "PlimsollItem"

/* True of a job that was given as a command, whose output `run` shows and then removes. */
#define ATTR_IS_COMMAND "PlimsollIsCommand"

/* Sets `*job` to a copy from the queue or from history, or to NULL. A cluster gives its first. */
bool job_find(Arena *arena, JobId id, Ad **job, Error *err);

/* Whether it has completed with its success_exit_code. */
bool job_succeeded(const Ad *job);

/* Appends its program and arguments, or the line that its shell runs; and its item, if that adds
 * anything. */
void job_describe(Buf *out, const Ad *job);

/* The same, cut to fit in a column. */
void job_describe_briefly(Buf *out, const Ad *job);

/* The file of STDOUT_FILENO or STDERR_FILENO, in the job's arena; or NULL if it has none. */
const char *job_stream_path(Ad *job, int stream);

/* Likewise, but for a spooled job it is where `transfer-data` puts the file. */
const char *job_stream_final_path(Arena *arena, const Ad *job, int stream);

/* Whether it was spooled, and has outputs that have yet to be fetched. */
bool job_outputs_wait(const Ad *job);

/* Prints which job it is, how it failed, and the end of its standard error. */
void job_print_failure(const Ad *job);

/* The first and the last of those, indented beneath a line on a hold. */
void job_print_particulars(const Ad *job);

/* A file that grows, may not exist yet, and begins again when its job does. */
typedef struct {
    const char *path; /* NULL is an empty file */
    int64_t offset;   /* how much has been copied */
    char last_byte;   /* of that, or NUL */
} GrowingFile;

/* Passes over all but the last `bytes`. */
void growing_file_skip(GrowingFile *file, int64_t bytes);

/* Whether growing_file_copy would write anything, or fail. */
bool growing_file_has_news(const GrowingFile *file);

/* Copies what is new. `err->code` is the errno. */
bool growing_file_copy(GrowingFile *file, int to_fd, Error *err);
