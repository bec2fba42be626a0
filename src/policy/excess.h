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

/* A request worth trying for a job that had `had_mib`, and was stopped at `used_mib`. */
int64_t request_after_stop_mib(int64_t had_mib, int64_t used_mib);

/* The same, by what its ads say that it had. */
int64_t excess_next_request_mib(const Subject *subject, int64_t used_mib);

typedef enum { HOLD_PRESENT, HOLD_LAST } WhichHold;

/* Whether a job's ad, of this pool or of HTCondor, records that hold as one for too much memory. */
bool hold_is_for_memory(const Ad *job, WhichHold which);

/* ". To run it with more: COMMAND", if the verdict is a hold with a remedy; else empty. */
const char *excess_remedy_text(const Pass *pass);

/* A reason up to the sentence that gives such a command, which fits only a job that is held. */
Str reason_without_command(Str reason);
