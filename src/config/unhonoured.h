/* HTCondor's knobs that would change what becomes of a job, and that a pool of ours passes over. */
#pragma once

#include "config/config.h"

/* Adds a line for each that the config sets: its place, its name, and what is done instead. */
void config_name_unhonoured(const Config *config, Buf *lines);
