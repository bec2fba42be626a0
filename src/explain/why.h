/* Why one job is in the state that it is in, and what to do next. */
#pragma once

#include "explain/page.h"
#include "explain/scene.h"

typedef struct {
    SitePolicy policy;
    const char *config_path; /* NULL for the user's own config */
    JobId id;
    const Ad *job;
    int64_t now;
    bool is_ours;     /* it is in this user's pool, and not from a file */
    const Ad *vacant; /* the pool's partitionable slot, which has what is free; or NULL */
} Question;

void why_print(Page *page, const Question *asked);
