/* One generation of the pool's configuration, read and checked. */
#pragma once

#include "config/config.h"
#include "engine/kinds.h"
#include "eventlog/event.h"
#include "job/machine.h"
#include "policy/rules.h"

typedef struct {
    Arena arena; /* holds all of it */
    const Config *config;
    const char *identity;
    const Rules *rules;
    Machine machine;
    const EngineKind *engine; /* for jobs that take a slot */
    bool packs;
    bool grows_in_place;
    bool lends_memory;
    int64_t grow_wait_ms; /* 0 unless the user has set a limit */
    int64_t max_evictions;
    int64_t max_history;
    int64_t max_jobs; /* in the queue */
    int64_t idle_exit_s;
    const char *event_log; /* of all jobs; or NULL */
    EventLogFormat event_log_format;
    const char *event_log_attributes;
    const char *epoch_file, *epoch_folder;     /* either may be NULL */
    const Expr *start_local, *start_scheduler; /* likewise */
} Settings;

/* Reads the config that the environment names. `findings` gains all that is amiss in it. */
Settings *settings_load(const char *home, const EngineKind *engines, Buf *findings, Error *err);
void settings_free(Settings *settings);
