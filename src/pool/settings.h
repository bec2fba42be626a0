/* One generation of the pool's configuration, read and checked. */
#pragma once

#include "config/config.h"
#include "job/machine.h"
#include "policy/rules.h"

typedef struct {
    Arena arena; /* holds all of it */
    const Config *config;
    const char *identity;
    const Rules *rules;
    Machine machine;
    bool uses_slurm;
    bool grows_in_place;
    bool lends_memory;
    int64_t grow_wait_s;
    int64_t max_evictions;
    int64_t max_history;
    int64_t idle_exit_s;
} Settings;

/* Reads the config that the environment names. `findings` gains what is wrong with its policy. */
Settings *settings_load(const char *home, Buf *findings, Error *err);
void settings_free(Settings *settings);
