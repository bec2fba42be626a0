/* The policy that a config sets. */
#pragma once

#include "config/config.h"
#include "policy/rules.h"

/* As rules_load: the rules live in `arena`, and may outlive the config. */
const Rules *config_rules(const Config *config, Arena *arena, Error *err);
