/* The order in which help, the manual and completion list the commands. */
#pragma once

#include "cli/command.h"

typedef struct {
    const Command *command;
    const char *heading; /* of the group that it is the first of, else NULL */
} Listed;

/* Moves to the next command that is not hidden. Start from a zeroed Listed. */
bool listed_next(Listed *listed);

#define LISTED_EACH(listed) for (Listed listed = {0}; listed_next(&(listed));)
