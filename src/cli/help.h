/* Help on the terminal, from the commands' own entries. */
#pragma once

#include "base/buf.h"
#include "cli/command.h"

void help_print(const Command *command);
void help_print_overview(void);
void help_print_version(void);

/* Appends a flag with its value, as in "-constraint EXPR". */
void help_add_flag(Buf *out, const Flag *flag);
