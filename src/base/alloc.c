#include "base/alloc.h"

#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

void out_of_memory(void)
{
    fputs("plimsoll: out of memory\n", stderr);
    _exit(EX_OSERR);
}

static void *checked(void *block)
{
    if (!block)
        out_of_memory();
    return block;
}

void *xmalloc(size_t size)
{
    return checked(malloc(MAX(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *old, size_t count, size_t size)
{
    return checked(reallocarray(old, MAX(count, 1), MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}
