/* Applies the edits that findings propose. All other bytes stay as they were. */
#pragma once

#include "check/finding.h"

/* Appends `part`, which lies within the source's text, with its edits made. True if there were any.
 */
bool edits_apply(Buf *out, const Findings *findings, const MacroSource *source, Str part,
                 bool certain_only);

/* Makes the certain edits in each file, and appends them to `diff`. Gives how many lines changed.
 */
bool findings_fix(const Findings *findings, Buf *diff, size_t *changed_lines, Error *err);
