/* The built-in memory limit, for claim.c. */
#pragma once

#include "policy/claim.h"
#include "policy/pass.h"

/* The limit that would stop the job, or 0 if there is none or the startd's rules stand in for it.
 */
int64_t limit_in_force_mib(Pass *pass, const Claim *claim);

/* If the job is over the limit, makes a hold the verdict and returns true. */
bool limit_stops(Pass *pass, const Claim *claim);
