/* Reads files by name, each as what it is, and checks them together. */
#pragma once

#include "check/finding.h"
#include "config/config.h"

typedef struct {
    Findings findings;
    size_t file_count; /* with those that they include */
} Survey;

typedef struct {
    bool allow_commands;

    /* DAGs are read by a layer above this one. */
    bool (*check_dag)(Arena *arena, const char *path, const Config *config, bool allow_commands,
                      Findings *findings, Error *err);
} SurveyOptions;

/*
 * The config files are read in order as one config, under which each submit file and DAG is judged.
 * With no paths, it is this machine's config. It fails only if a named file cannot be checked at
 * all.
 */
bool check_files(Arena *arena, const StrVec *paths, SurveyOptions options, Survey *survey,
                 Error *err);
