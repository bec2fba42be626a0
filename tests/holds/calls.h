/*
 * calls [CASE...]: makes blocking and partial system calls as a careless program does, never
 * looking for EINTR or a short count. A case that gets either exits with 1 and says where. With no
 * case named, it lists them.
 */
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    const char *name;
    void (*run)(void);
} Case;

#define CASE(function)                                                                             \
    {                                                                                              \
#function, function                                                                        \
    }

/* Each ends in a row of zeros. */
extern const Case transfer_cases[], wait_cases[];

static inline void expect_at(long got, long wanted, const char *what, int line)
{
    if (got == wanted)
        return;
    printf("line %d: %s gave %ld and not %ld (errno %d)\n", line, what, got, wanted, errno);
    fflush(stdout);
    _exit(1);
}

#define EXPECT(call, wanted) expect_at((long)(call), (long)(wanted), #call, __LINE__)

/* Runs `work` in a child, which then exits. */
pid_t in_child(void (*work)(int fd), int fd);
extern int close_in_child;

/* The child must have exited with 0, and never have been seen to stop. */
void expect_clean_exit(pid_t child);

/* Long enough for the other side to have blocked, as a rule. No result depends on that. */
static inline void dawdle(void)
{
    EXPECT(usleep(300), 0);
}
