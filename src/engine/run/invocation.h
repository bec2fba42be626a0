/* A job's arguments and environment. Both arrays end in NULL, and live in the job ad's arena. */
#pragma once

#include "engine/settings.h"

typedef struct {
    const Ad *job;
    const Ad *slot;
    const RunSettings *settings;
    const char *home;        /* the pool's folder; NULL if the job cannot reach the pool */
    const char *folder;      /* in which it runs */
    const char *scratch;     /* NULL in the scheduler universe */
    const char *temporary;   /* within `scratch`, or that itself */
    const StrVec *from_host; /* NAME=VALUE, over all else: what the allocation or the pool gives */
    const StrVec *credentials; /* likewise */
} Surroundings;

const char *const *job_arguments(const Surroundings *around, const char *program, Error *err);
const char *const *job_environment(const Surroundings *around, Error *err);

/* Adds the words of an attribute that has a quoted form and an older, plain one. */
bool job_words(const Ad *job, const char *quoted_name, const char *plain_name,
               const char *plain_separators, StrVec *words, Error *err);

/* Adds the strings up to the first NULL. They are borrowed. */
__attribute__((sentinel)) void words_add(Arena *arena, StrVec *words, ...);

const char *const *words_as_array(Arena *arena, const StrVec *words);

/* An environment in which the last of `settings` (NAME=VALUE) for each name stands. */
const char *const *variables_settle(Arena *arena, const StrVec *settings);

/* Adds those of this process's variables that begin with one of `prefixes`, which ends in NULL. */
void inherit_variables(Arena *arena, const char *const *prefixes, StrVec *variables);
