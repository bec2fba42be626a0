/* Finds mistakes in a DAG, and in its nodes' submit files as their VARS make them. */
#pragma once

#include "config/config.h"
#include "dag/options.h"

/* False only if `path` itself cannot be read. Sub-DAGs are checked too. */
bool dag_check_file(Arena *arena, const char *path, const Config *config, bool allow_commands,
                    Findings *findings, Error *err);

/* A quick look before a submit, at the first node of some files. It adds to `dag->findings`. */
void dag_check_sample(Dag *dag, const DagSettings *settings, const Config *config);
