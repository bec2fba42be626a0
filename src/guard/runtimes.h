/*
 * Runtimes that collect garbage choose how much of it to keep by the memory that they see: the
 * machine's under procfs, and the backstop under a cgroup. Neither is what the job may have, so
 * they are told that in the variables that they read.
 */
#pragma once

#include "base/arena.h"

/*
 * `env`, which ends in NULL, with those variables, unless the job may have nearly all that the
 * machine has. A size that the job sets for itself wins; one that another job was told does not.
 */
const char *const *runtimes_environment(Arena *arena, const char *const *env, int64_t ceiling_mib,
                                        int64_t machine_mib);

/* A JVM repeats its variable on standard error. This moves what it was told to its arguments. */
void runtimes_tell_jvm_quietly(Arena *arena, const char *const **argv, const char *const **env);
