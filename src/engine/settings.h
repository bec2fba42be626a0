/* All that a guard needs of the pool's config. Guards never read a config themselves. */
#pragma once

#include "config/config.h"
#include "guard/meter.h"
#include "policy/rules.h"

typedef struct {
    const Rules *rules;
    const Ad *machine;
    MeterChoice meter;
    const char *execute;     /* where scratch folders go; empty for the engine's own choice */
    StrVec environment;      /* NAME=VALUE, for each job that does not set NAME */
    StrVec pool_variables;   /* likewise, and weaker: by these a job's commands find the pool */
    StrVec thread_variables; /* each is set to the slot's Cpus */
    const Expr *nice;        /* may be NULL */
} RunSettings;

bool settings_encode(Buf *out, const Config *config, Str machine_ad, Error *err);

/* The settings live in `arena`, and borrow nothing. */
bool settings_decode(RunSettings *settings, Arena *arena, Str bytes, Error *err);
