/* Why one job is in the state that it is in, and what to do next. */
#pragma once

#include "explain/page.h"
#include "explain/scene.h"

/* Another job that has memory on the same machine. */
typedef struct {
    JobId id;
    int64_t lease_mib;
    bool is_suspended, waits;
} Neighbour;

typedef struct {
    SitePolicy policy;
    const char *config_path; /* NULL for the user's own config */
    JobId id;
    const Ad *job;
    int64_t now;
    bool is_ours;              /* it is in this user's pool, and not from a file */
    bool outputs_wait;         /* for transfer-data */
    const char *errors_path;   /* where its standard error ends up; or NULL */
    const Ad *vacant;          /* the pool's partitionable slot, which has what is free; or NULL */
    VEC(Neighbour) neighbours; /* if the job waits for room to grow; the largest first */
} Question;

void why_print(Page *page, const Question *asked);
