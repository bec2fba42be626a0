/* A finished survey, for a terminal or a script. Each appends text that is safe to print. */
#pragma once

#include "advise/survey.h"

/* A row for each group, the most wasteful first, and their total. */
void advice_write_ranking(Buf *out, const Survey *survey, const char *heading);

/* The histogram, the lines to paste and what they would save; and, if asked, a line for each job.
 */
void advice_write_group(Buf *out, const Group *group, bool with_jobs);

/* For the end of a run: the lines to paste, for the groups whose request was far off, if any. */
bool advice_write_if_far_off(Buf *out, const Survey *survey);

/* One JSON object, handed to `flush` a piece at a time. That must empty the buffer. */
void advice_write_json(const Survey *survey, bool with_jobs, void (*flush)(Buf *));
