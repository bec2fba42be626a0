/* Finds mistakes in a DAG, and in its nodes' submit files as their VARS make them. */
#pragma once

#include "check/finding.h"
#include "config/config.h"

/* False only if `path` itself cannot be read. Sub-DAGs are checked too. */
bool dag_check_file(Arena *arena, const char *path, const Config *config, bool allow_commands,
                    Findings *findings, Error *err);
