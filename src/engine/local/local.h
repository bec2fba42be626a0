/* The local engine as a Slurm worker uses it. */
#pragma once

#include "engine/engine.h"

/*
 * Its guards keep their own files in `host->home`, which is on the node, and run the jobs of the
 * pool at `pool_home`. Nothing recovers them, so they kill their jobs if the worker dies.
 */
Engine *local_open_on_node(const EngineHost *host, const char *pool_home);

/* As engine_configure, from what settings_encode gave. */
bool local_take_settings(Engine *engine, Str settings, Error *err);
