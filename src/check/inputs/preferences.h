/* What a repository tells `check` about itself, in a file at its top. */
#pragma once

#include "check/files.h"

#define PREFERENCES_FILE ".plimsoll-check"

/* Adds what the nearest such file says, looking from `path` upwards; then tests all the values. */
bool preferences_read(Arena *arena, const char *path, Preferences *preferences, Error *err);

/* Puts the names and the kinds into the config's own knobs for them. */
void preferences_apply(const Preferences *preferences, Config *config);

bool preferences_ignore(const Preferences *preferences, const char *kind);
