/* A config as preview and why need it: its rules, and the machine that those rules would see. */
#pragma once

#include "config/rules.h"
#include "transform/transform.h"

typedef struct {
    const Config *config;
    const Rules *rules;
    const Ad *machine; /* the config's STARTD_ATTRS, over the pool's own ad if there is one */
    Transforms transforms;
} SitePolicy;

/* `pool_machine` may be NULL. */
bool site_policy_load(SitePolicy *policy, Arena *arena, const Config *config,
                      const Ad *pool_machine, Error *err);

/* Without the memory limit that plimsoll has, and HTCondor has not, where the config sets none. */
SitePolicy site_policy_as_written(Arena *arena, SitePolicy policy);

/* What was probably meant by an attribute that no ad has, or NULL. `missing` may be NULL. */
const char *site_policy_hint(const SitePolicy *policy, const Name *missing, Arena *arena);
