#include "engine/engine.h"

__attribute__((weak)) Engine *engine_open_slurm(const EngineHost *host, Error *err)
{
    (void)host;
    error_set(err, NO_ORIGIN, 0, "this build has no Slurm engine");
    return NULL;
}
