/* Reads files by name, each as what it is, and checks them together. */
#pragma once

#include "check/finding.h"

typedef struct {
    Findings findings;
    size_t file_count; /* with those that they include */
} Survey;

/*
 * The config files are read in order as one config, under which each submit file is judged. With
 * no paths, it is this machine's config. It fails only if a named file cannot be checked at all.
 */
bool check_files(Arena *arena, const StrVec *paths, bool allow_commands, Survey *survey,
                 Error *err);
