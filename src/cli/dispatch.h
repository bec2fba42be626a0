/* Chooses the command: by the name that the program was called by, else by its first argument. */
#pragma once

#include "cli/command.h"

int dispatch(int argc, char **argv);

/* The command of that name, or NULL after saying that there is none. */
const Command *command_find(const char *name);
