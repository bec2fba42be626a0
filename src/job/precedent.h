/*
 * Most jobs of a cluster differ only in attributes that no rule reads, such as their arguments. If
 * none of a job's own attributes was read while it was judged, the same judgement holds for any
 * sibling whose own attributes have the same names, and a million of them cost one evaluation.
 */
#pragma once

#include "classad/ad.h"

enum { PRECEDENT_NAMES = 32 };

/* A zeroed one covers nothing. */
typedef struct {
    const Name *names[PRECEDENT_NAMES];
    size_t count;
} Precedent;

/* Sets ProcId in such a way that reading it shows. */
void precedent_number_job(Ad *job, int32_t proc);

/* The precedent that a job sets, once it has been judged. */
Precedent precedent_of(const Ad *job);

bool precedent_covers(const Precedent *precedent, const Ad *sibling);
