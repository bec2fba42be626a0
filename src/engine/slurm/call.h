/* Runs one of Slurm's commands, with no shell, while the event loop goes on. */
#pragma once

#include "base/arena.h"
#include "sys/loop.h"

#include <sys/types.h>

typedef struct {
    bool succeeded;
    bool cut_short; /* it was killed, so it may or may not have had its effect */
    Str output;     /* standard output and error together */
} CallResult;

/* Fill in the first three fields. */
typedef struct {
    Loop *loop;
    void (*done)(void *context, const CallResult *result); /* may start another */
    void *context;
    pid_t child; /* 0 while no command runs */
    Watch watch;
    Timer deadline;
    Buf output;
} Call;

bool call_start(Call *call, const char *const *argv, int64_t timeout_ms, Error *err);

/* Kills the command, if one runs, and tells nobody. */
void call_abandon(Call *call);

/* The blocking form. It fails with the command's own words. */
bool call_and_wait(const char *const *argv, int64_t timeout_ms, Buf *output, Error *err);

/* What a command that failed had to say, as one line. */
const char *call_complaint(Arena *arena, const CallResult *result);
