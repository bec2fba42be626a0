/* Starting programs. No shell is involved, and the child starts with default signal handling. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

typedef struct {
    const char *const *argv; /* ends in NULL */
    const char *program;     /* the file to run; if NULL, argv[0] is looked up on the PATH */
    const char *const *env;  /* ends in NULL; if NULL, this process's */
    const char *folder;      /* the working folder; if NULL, this process's */
    const int *fds;          /* these become descriptors 0, 1, 2, 3...; -1 is /dev/null */
    int fd_count;            /* standard streams past this count are inherited */
    bool new_session;
} Spawn;

/* As a Spawn's program: this very version, even after its file has been replaced or deleted. */
#define SPAWN_SELF "/proc/self/exe"

/* For a process started so, which would be listed as "exe". */
void spawn_name_self(void);

/* Returns the child, or -1 with the errno of what failed in `err->code`. */
pid_t spawn_start(const Spawn *spawn, Error *err);

/* Waits for a child and gives its wait status, or -1. */
int spawn_wait(pid_t pid);

/* Runs a program to its end, and appends its standard output. It fails unless it exits with 0. */
bool spawn_capture(const char *const *argv, size_t limit_bytes, Buf *output, Error *err);
