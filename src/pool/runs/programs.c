#include "pool/runs/programs.h"

#include "job/program.h"

enum { MOST_UNUSED = 1024 };

Program *program_find(const Pool *pool, int64_t key)
{
    return map_get(&pool->programs.by_key, MAP_KEY(key));
}

Program *program_take(Pool *pool, const Ad *job)
{
    int64_t key = job_program_key(job);
    Program *program = program_find(pool, key);
    if (!program) {
        program = xcalloc(1, sizeof *program);
        program->key = key;
        store_get_forecast(pool->store, key, &program->forecast);
        map_put(&pool->programs.by_key, MAP_KEY(program->key), program);
    }
    program->users++;
    return program;
}

void program_release(Pool *pool, Program *program)
{
    if (!program || --program->users > 0 || program->is_unused)
        return;
    program->is_unused = true;
    VEC_PUSH(&pool->programs.unused, program->key);
}

void program_changed(Pool *pool, Program *program)
{
    if (!program->is_dirty)
        VEC_PUSH(&pool->programs.dirty, program->key);
    program->is_dirty = true;
}

static void program_free(Program *program)
{
    VEC_FREE(&program->sized_shapes);
    free(program);
}

void programs_flush(Pool *pool)
{
    ProgramCache *cache = &pool->programs;
    VEC_EACH(key, &cache->dirty) {
        Program *program = program_find(pool, *key);
        program->is_dirty = false;
        if (!store_is_short_of_room(pool->store))
            store_put_forecast(pool->store, *key, &program->forecast);
    }
    cache->dirty.count = 0;
    if (cache->unused.count <= MOST_UNUSED)
        return;
    VEC_EACH(key, &cache->unused) {
        Program *program = program_find(pool, *key);
        program->is_unused = false;
        if (program->users == 0)
            program_free(map_remove(&cache->by_key, MAP_KEY(*key)));
    }
    cache->unused.count = 0;
}

void programs_free(Pool *pool)
{
    ProgramCache *cache = &pool->programs;
    MAP_EACH(entry, &cache->by_key)
        program_free(entry->value);
    map_free(&cache->by_key);
    VEC_FREE(&cache->dirty);
    VEC_FREE(&cache->unused);
}
