/* $$(NAME), $$(NAME:DEFAULT) and $$([EXPRESSION]): the macros that wait for a job's slot. */
#pragma once

#include "base/error.h"
#include "classad/ad.h"

/* Expands them in the attributes that say what to run, and with which files. */
bool match_macros_expand(Ad *job, const Ad *slot, Error *err);

/* $$(CondorScratchDir) is left for this, since the folder has no name yet. */
const char *match_macros_name_scratch(Arena *arena, const char *word, const char *scratch);
