/*
 * A submit file as it is sent to a real condor_submit: the user's own text, with some lines before
 * each queue statement. Those set attributes rather than commands where they can, so that what
 * refers to $(executable) or $(request_memory) is not disturbed.
 */
#pragma once

#include "schedd/statement.h"

typedef struct {
    const char *guard; /* the path of the staged copy; or NULL, with the cause in `no_guard` */
    const char *no_guard;
    LargestSlot largest;
} RewriteOptions;

typedef struct {
    Str text;
    const char *obstacle;   /* why the jobs go without a guard; or NULL */
    const MemoryWish *wish; /* of the first job */
} Rewritten;

/*
 * The lines of `file->source.appended` become part of the text; its other overrides and its queue
 * statement are for the caller to pass on. The result lives in the file's arena.
 */
bool rewrite_submit_file(SubmitFile *file, Str text, const RewriteOptions *options,
                         Rewritten *result, Error *err);
