/* Small changes to a job's ad, for this folder. */
#pragma once

#include "base/job_id.h"
#include "classad/ad.h"

void attribute_increment(Ad *ad, const char *name);
void attribute_add(Ad *ad, const char *name, double amount);

/* Counts `key` within a nested ad, such as NumHoldsByReason, and returns the new count. */
int64_t attribute_count(Ad *ad, const char *name, Str key);

/* Makes it UNDEFINED, even if the cluster's ad has it. */
void attribute_clear(Ad *ad, const char *name);
void attribute_rename(Ad *ad, const char *from, const char *to);

void attributes_enter_status(Ad *ad, JobStatus status, int64_t now);
void attributes_forget_usage(Ad *ad);
