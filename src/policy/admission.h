/* Whether a job may enter the queue, and whether it may start on a slot. */
#pragma once

#include "policy/verdict.h"

/* NONE, or REFUSE with the reason of the first SUBMIT_REQUIREMENT unmet. Warnings are notices. */
Verdict policy_submit(const Subject *subject, Arena *arena);

/* NONE if both the job's Requirements and START are true; or REFUSE, naming the false clause. */
Verdict policy_match(const Subject *subject, Arena *arena);
