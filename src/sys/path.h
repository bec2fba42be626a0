/* Paths. Results live in the arena. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* `name` as seen from `folder`: itself if it is absolute. */
const char *path_join(Arena *arena, const char *folder, const char *name);

/* `path` as seen from the working folder. Links are not resolved. */
const char *path_absolute(Arena *arena, const char *path, Error *err);

/* Without the "./" and the repeated slashes within it, which change nothing. */
const char *path_tidy(Arena *arena, const char *path);

/* As dirname and basename. */
const char *path_folder(Arena *arena, const char *path);
const char *path_name(Arena *arena, const char *path);

/* `prefix` and a random number, which no other process or host will choose. */
const char *path_unique(Arena *arena, const char *prefix);

/* Where a link points; or NULL, with errno set. */
const char *path_of_link(Arena *arena, const char *path);

/* The file of the running program. */
const char *path_of_self(Arena *arena, Error *err);

/* Whether `path` is `folder` or lies beneath it, by their texts. */
bool path_is_within(Str path, Str folder);

/* Whether it is such as /dev/stdout or /dev/fd/3, which each process finds elsewhere. */
bool path_names_descriptor(const char *path);

/* Whether both exist, and are one file or folder. */
bool path_is_same_file(const char *path, const char *other);
