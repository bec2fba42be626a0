#include "cli/command.h"

#include <stddef.h>

#define COMMAND(name) extern const Command name##_command;
#include "cli/commands.def"
#undef COMMAND

const Command *const all_commands[] = {
#define COMMAND(name) &name##_command,
#include "cli/commands.def" /* NOLINT(readability-duplicate-include) */
#undef COMMAND
    NULL,
};
