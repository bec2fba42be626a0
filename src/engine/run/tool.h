/*
 * Programs that a worker runs for a job: curl, a plugin, Apptainer. They are no part of the job, so
 * its limits do not count them, and they end with the worker, as does all that they started.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

typedef struct {
    const char *const *argv; /* ends in NULL */
    const char *const *env;  /* likewise; if NULL, this process's */
    Str input;
    int64_t limit_s;   /* 0 for no limit */
    bool drops_errors; /* else they are among its output */
    const char *draft; /* NULL, or a folder to remove if the worker is killed meanwhile */
} Tool;

/*
 * Gives its exit status as a shell would, and in `output` the end of what it wrote. It gives -1 if
 * the tool could not be run, or ran out of time.
 */
int tool_call(const Tool *tool, Buf *output, Error *err);

/* For a tool that exited with `status`: its last words, without the secrets of `url`. */
void tool_explain(const char *name, int status, Str output, const char *url, Error *err);

/* The program `name`, which is looked for on our PATH if it has no slash; or NULL. */
const char *tool_locate(Arena *arena, const char *name);

/* This process's variables, but with `settings` (NAME=VALUE) in place of those of their names. */
const char *const *tool_environment(Arena *arena, const StrVec *settings);
