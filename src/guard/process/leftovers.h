/*
 * The processes that are still there when a job's first has ended. A compressor at the end of
 * `tee >(xz > file)` is about to finish; a daemon never will. So they have a moment for as long as
 * any is working.
 */
#pragma once

#include "guard/process/tree.h"

/* When those of a job that ended at `ended_ns` are to be killed, unless they do more work first. */
int64_t leftovers_deadline_ns(const Tree *tree, int64_t ended_ns);

/* A sentence that names them, or NULL if only zombies are left. */
const char *leftovers_describe(Tree *tree, Arena *arena);
