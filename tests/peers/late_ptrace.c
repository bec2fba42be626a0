/* Preloaded, it makes a tracer lose its CPU now and then, before or after a call of ptrace. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void dawdle(void)
{
    int saved = errno;
    if (random() % 3 == 0)
        usleep((useconds_t)(random() % 3000));
    errno = saved;
}

long ptrace(int request, pid_t pid, void *address, void *data);

long ptrace(int request, pid_t pid, void *address, void *data)
{
    dawdle();
    long result = syscall(SYS_ptrace, request, pid, address, data);
    dawdle();
    return result;
}
