/* The user's own arguments and variables for sbatch. Each is followed, or refused by name. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Zeroed, there are none. The texts are those of the last such option, or NULL. */
typedef struct {
    StrVec words;
    const char *partition, *name, *gres;
    const char *memory; /* by any of the three options */
    const char *time;
    const char *gpus;
} UserArguments;

/* Splits `text` at blanks, but not within quotes, and adds it. All lives in `arena`. */
bool user_arguments_add(UserArguments *arguments, Arena *arena, Str text, Error *err);

/* Whether NAME=VALUE must be kept from Slurm's commands. */
bool variable_is_withheld(const char *setting);

/* Lists those of this process's variables by which the user asked for something in vain. */
void unheeded_variables(Buf *names);
