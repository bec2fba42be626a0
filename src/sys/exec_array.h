#pragma once

/* exec and posix_spawn never change their arrays; their prototypes only predate const. */
static inline char *const *as_exec_array(const char *const *array)
{
    union {
        const char *const *ours;
        char *const *theirs;
    } cast = {.ours = array};
    return cast.theirs;
}
