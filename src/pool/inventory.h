/* Describes this machine: its resources and its ad, from the config and from what is here. */
#pragma once

#include "config/config.h"
#include "job/machine.h"

/* The disk is the one that holds the jobs' scratch folders. */
bool inventory_take(Machine *machine, Arena *arena, const Config *config, const char *home,
                    Error *err);
