/* HTCondor's own programs, through which alone a schedd is reached. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

/* Both may be NULL, for the local ones. */
typedef struct {
    const char *name;
    const char *pool;
} Schedd;

/* A program's name and its arguments. */
typedef VEC(const char *) ToolCommand;

#define TOOL_ADD(arena, command, ...) tool_add(arena, command, (const char *[]){__VA_ARGS__, NULL})
void tool_add(Arena *arena, ToolCommand *command, const char *const *words);

/* The start of a command that is addressed to the schedd. */
ToolCommand tool_command(Arena *arena, const Schedd *schedd, const char *program);

/* As one line for a shell. */
void tool_format(Buf *out, const ToolCommand *command);

/* The first program of that name on the PATH that is not plimsoll under another name. */
const char *tool_find(Arena *arena, const char *program, Error *err);

typedef struct {
    Str input;      /* its standard input, which it may also open as /dev/stdin */
    int patience_s; /* it is killed after that long; 0 waits for ever */
    bool speaks;    /* its standard error is ours, rather than the text of a failure */
} ToolOptions;

/*
 * Gives a descriptor from which to read all that it printed, or -1 unless it exited with 0. It has
 * a session of its own, so Ctrl-C does not cut it short.
 */
int tool_run(const ToolCommand *command, ToolOptions options, Error *err);

/* The same, appending what it printed. */
bool tool_capture(const ToolCommand *command, ToolOptions options, Buf *output, Error *err);

/* Runs it with our standard output and error. Gives its exit status, or -1 if it has none. */
int tool_hand_over(const ToolCommand *command, Str input, Error *err);
