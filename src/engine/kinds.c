#include "engine/kinds.h"

const EngineKind engine_kinds[] = {
    {.name = "local", .open = engine_open_local, .has_leases = true},
    {.name = "slurm",
     .open = engine_open_slurm,
     .has_leases = true,
     .largest_node = engine_slurm_largest_node,
     .list_nodes = engine_slurm_nodes},
    {0},
};

_Static_assert(COUNT_OF(engine_kinds) <= MAX_ENGINE_KINDS + 1, "the pool has room for no more");

const EngineKind *engine_kind_find(const EngineKind *kinds, const char *name)
{
    while (kinds->name && strcmp(kinds->name, name) != 0)
        kinds++;
    return kinds->name ? kinds : NULL;
}
