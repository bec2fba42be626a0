/* Applies the edits that findings propose. All other bytes stay as they were. */
#pragma once

#include "check/files.h"

/* Appends `part`, which lies within the source's text, with its edits made. True if there were any.
 */
bool edits_apply(Buf *out, const Findings *findings, const MacroSource *source, Str part,
                 bool certain_only);

/* The files as they would be once mended. */
typedef struct {
    Map drafts; /* by path, a Str */
    Str diff;
    CheckResult result; /* of checking the drafts */
} FixPlan;

/*
 * Tries the certain edits of each faulty setting on drafts, and checks those. It keeps them only if
 * every setting that they change did not work before, and either is now sound or still does not.
 */
FixPlan fix_plan(Arena *arena, const CheckRequest *request, const CheckResult *result);

bool fix_write(const FixPlan *plan, Error *err);
