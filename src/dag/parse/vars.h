/* The NAME="VALUE" pairs of a VARS line. They are kept as written, and read for each attempt. */
#pragma once

#include "dag/dag.h"

typedef enum { VAR_READ, VAR_MALFORMED, VAR_NEVER_CLOSED, VAR_RUNS_ON } VarStatus;

/* Takes the next from `*rest`, and sets `*name` whatever the outcome. A value may be in `arena`. */
VarStatus vars_next(Arena *arena, Str *rest, Str *name, Str *value);

/* Where a name that vars_next gave was written. */
MacroPlace vars_place(const VarsLine *line, Str name);
