/* Reads files by name, each as what it is, and checks them together. */
#pragma once

#include "base/map.h"
#include "check/finding.h"
#include "config/config.h"

/* Each text ends in NUL. */
typedef struct {
    const char *version; /* of HTCondor; or NULL */
    StrVec declared;     /* names that are set elsewhere */
    StrVec ignored;      /* kinds of finding */
} Preferences;

typedef struct {
    StrVec paths;      /* with hosts, the config files among them are read first on each */
    VEC(StrVec) hosts; /* each one's own config files */
    bool each_alone;   /* the config files are not one config */
    bool is_whole;     /* they are all that HTCondor will read */
    bool allow_commands;
    Preferences preferences; /* to which a repository's own file adds */
    const Map *drafts;       /* by path, a Str to read in a file's place; or NULL */

    /* DAGs are read by a layer above this one. */
    bool (*check_dag)(Arena *arena, const char *path, const Config *config, bool allow_commands,
                      Findings *findings, Error *err);
} CheckRequest;

typedef struct {
    Findings findings;
    SettingStates states;
    size_t file_count; /* with those that they include */
} CheckResult;

/*
 * The config files are read in order as one config, under which each submit file and DAG is judged.
 * With no paths, it is this machine's config. It fails only if a named file cannot be checked.
 */
bool check_files(Arena *arena, const CheckRequest *request, CheckResult *result, Error *err);
