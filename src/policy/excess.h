/* Whether a job is stopped for using too much memory, and what to tell its owner if so. */
#pragma once

#include "policy/pass.h"

/* Whether `condition` is true now, and would not be at a low usage. Under-use is no excess. */
bool excess_is_cause(const Pass *pass, View view, const Expr *condition);

/*
 * If so, marks the verdict `for_memory` and gives usage, limit and remedy: after its reason, or as
 * `advice` if somebody wrote that reason.
 */
bool excess_describe(Pass *pass, View view, const Expr *condition);

/* A request worth trying for a job that was stopped at `used_mib`. */
int64_t excess_next_request_mib(const Subject *subject, int64_t used_mib);

/* ". To run it with more: COMMAND", if the verdict is a hold with a remedy; else empty. */
const char *excess_remedy_text(const Pass *pass);
