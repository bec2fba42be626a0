/* The commands in a line of shell, well enough to name their programs. Nothing is expanded. */
#pragma once

#include "base/str.h"
#include "base/vec.h"

typedef struct {
    StrVec words;  /* of the present command, without their quotes; there may be none */
    bool is_piped; /* its output goes to the next */

    Arena *arena;
    Str rest;
    char *room; /* for the words to come */
} ShellLine;

/* The words live in `arena`. */
ShellLine shell_line_open(Arena *arena, Str text);

/* Moves to the next command; false if there is none. */
bool shell_line_next(ShellLine *line);
