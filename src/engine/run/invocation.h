/* A job's arguments and environment. Both arrays end in NULL, and live in the job ad's arena. */
#pragma once

#include "engine/settings.h"

typedef struct {
    const Ad *job;
    const Ad *slot;
    const RunSettings *settings;
    const char *home;        /* the pool's folder */
    const char *folder;      /* in which it runs */
    const char *scratch;     /* NULL in the scheduler universe */
    const char *temporary;   /* within `scratch`, or that itself */
    const StrVec *from_host; /* NAME=VALUE, over all else: what the allocation or the pool gives */
} Surroundings;

const char *const *job_arguments(const Ad *job, const char *program, Error *err);
const char *const *job_environment(const Surroundings *around, Error *err);

/* Adds those of this process's variables that begin with one of `prefixes`, which ends in NULL. */
void inherit_variables(Arena *arena, const char *const *prefixes, StrVec *variables);
