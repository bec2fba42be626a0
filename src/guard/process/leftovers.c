#include "guard/process/leftovers.h"

#include "sys/clock.h"

enum { MS = 1000 * 1000, IDLE_NS = 500 * MS, LONGEST_S = 8, MOST_NAMED = 5 };

int64_t leftovers_deadline_ns(const Tree *tree, int64_t ended_ns)
{
    int64_t worked_ns = MAX(tree->ran_at_ns, ended_ns);
    VEC_EACH(process, &tree->processes) {
        /* One that waits for a CPU or a disk is working too. */
        if ((*process)->stat.state == 'R' || (*process)->stat.state == 'D')
            worked_ns = MAX(worked_ns, (*process)->read_at_ns);
    }
    return MIN(worked_ns + IDLE_NS, ended_ns + (int64_t)LONGEST_S * 1000 * MS);
}

const char *leftovers_describe(Tree *tree, Arena *arena)
{
    AUTO_BUF Buf names = {0};
    size_t count = 0;
    tree_refresh(tree, REFRESH_ALL);
    VEC_EACH(process, &tree->processes) {
        if (!proc_is_zombie(&(*process)->stat) && !(*process)->stat.is_exiting &&
            ++count <= MOST_NAMED)
            buf_printf(&names, "%s%s", count > 1 ? ", " : "", proc_name((*process)->pid).text);
    }
    if (count > MOST_NAMED)
        buf_printf(&names, " and %zu more", count - MOST_NAMED);
    return count ? arena_printf(arena, "killed what the job left running: %s", buf_cstr(&names))
                 : NULL;
}
