/* A DAG file with its inline submit descriptions moved into files, and nothing else changed. */
#pragma once

#include "base/error.h"

/* Writes `copy`, and the descriptions under .plimsoll. */
bool inline_nodes_move_out(const char *path, const char *copy, Error *err);
