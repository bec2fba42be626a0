/*
 * A job in a container is `apptainer exec`, under the same guard as any other program. It shares
 * the machine's process numbers, so that signals and the cause of its death pass unchanged.
 */
#pragma once

#include "engine/run/run.h"

/* A worker's phase: finds Apptainer, the image and the executable. */
void container_prepare(Run *run);

/* Turns `run->launch` into the launch of that program in its container. It touches no file. */
void container_wrap(Run *run);

/* Apptainer's own failures look like an exit of the job's. A worker's phase tells them apart. */
bool container_may_have_failed(const Run *run);
void container_try(Run *run);

/* Root without every capability, as within another container, can run nothing without one. */
bool container_needs_user_namespace(void);

/* What the names of the runtime's own variables begin with. */
const char *container_prefix(const char *runtime);

/* PATH=..., by which the runtime finds the helpers that lie beside it. */
const char *container_runtime_path(Arena *arena, const char *runtime);
