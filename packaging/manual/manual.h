/* Each function appends what one file says about the commands, taken from their own entries. */
#pragma once

#include "base/buf.h"
#include "cli/command.h"

void man_add_page(Buf *out, const Command *command);
void man_add_commands(Buf *out);

void bash_add_commands(Buf *out);
void zsh_add_commands(Buf *out);
