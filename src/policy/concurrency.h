/* concurrency_limits: "licence, database:3" takes one of LICENCE_LIMIT and three of the other. */
#pragma once

#include "classad/eval.h"

/* A limit is counted as a resource of the machine, whose name begins with this. */
#define LIMIT_PREFIX "ConcurrencyLimit_"

/* Takes the next from a list. A count that is missing, or not above 0, is 1. */
bool concurrency_next(Str *rest, Str *name, double *count);

/* The list of the job that is `eval->my`. */
Str concurrency_limits(Eval *eval);

/* How much of a resource that job asks for, be it a limit or one with the attribute `request`. */
Value resource_request(Eval *eval, Str resource, const Name *request);
