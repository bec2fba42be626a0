/* The flags by which HTCondor's tools choose a daemon. Here there is only the user's own pool. */
#pragma once

#include "cli/args.h"

/* Their ids are above those of any command's own flags. */
extern const Flag pool_flags[];

/* Acts on the flag just read, which must be one of them. Naming another pool is refused. */
void pool_flags_take(Args *args);

/* For reconfig and off, where the one service stands for every daemon. */
extern const Flag daemon_flags[];

/* Takes the name of a machine, or a flag of either table. */
void daemon_flags_take(Args *args);

/* Prints the two lines of condor_version. */
void print_condor_version(void);
