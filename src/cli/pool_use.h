/* How well a batch filled the pool's memory, and what packing would have gained. */
#pragma once

#include "base/buf.h"
#include "classad/ad.h"

typedef struct PoolUse PoolUse;

/* `pool` is its partitionable slot, and is borrowed. NULL if its jobs do not share one machine. */
PoolUse *pool_use_new(Arena *arena, const Ad *pool);

void pool_use_add(PoolUse *use, const Ad *job);

/* Appends whole lines. */
void pool_use_describe(PoolUse *use, double elapsed_s, Buf *out);
