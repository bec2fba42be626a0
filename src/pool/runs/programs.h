/* What the jobs of each program do with memory: a cache of the store's forecasts. */
#pragma once

#include "pool/state.h"

/* See pilots.h. */
typedef struct {
    int64_t runs;
    int64_t stirred_ms; /* when one last started or grew; 0 while none is known to run */
    bool are_awaited, are_done;
} Pilots;

typedef struct {
    int64_t key;
    Forecast forecast;
    VEC(Shape *) sized_shapes; /* whose requests follow what its jobs use */
    Pilots pilots;
    int users;
    bool is_dirty, is_unused;
} Program;

/* It stays where it is until it is released, which takes NULL. */
Program *program_take(Pool *pool, const Ad *job);
void program_release(Pool *pool, Program *program);

/* NULL if it is not in the cache. */
Program *program_find(const Pool *pool, int64_t key);

/* Its forecast goes to the store with the next commit. */
void program_changed(Pool *pool, Program *program);
void programs_flush(Pool *pool);
void programs_free(Pool *pool);
