/* The two halves of a periodic pass, for claim.c, which runs them beside the startd's rules. */
#pragma once

#include "policy/pass.h"

Finding schedd_find(Pass *pass, JobStatus status);
void schedd_conclude(Pass *pass, Finding finding);
