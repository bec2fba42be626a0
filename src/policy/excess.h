/* Whether a job is stopped for using too much memory, and what to tell its owner if so. */
#pragma once

#include "policy/pass.h"

/* Whether `condition` is true now, and would not be at a low usage. Under-use is no excess. */
bool excess_is_cause(const Pass *pass, View view, const Expr *condition);

/*
 * If so, marks the verdict `for_memory` and gives usage, limit and remedy: after its reason, or as
 * `advice` if somebody wrote that reason.
 */
bool excess_describe(Pass *pass, View view, const Expr *condition, bool reason_was_written);

/* ". To run it with more: COMMAND", for a job that needs `least_mib`; empty if it has no id. */
const char *excess_remedy(const Pass *pass, int64_t least_mib);
