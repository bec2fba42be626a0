#include "sys/scheduling.h"

#include <linux/sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORTEST_SLICE_NS = 100 * 1000 };

/* As in sched_setattr(2), for which glibc has had no declaration until lately. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns, deadline_ns, period_ns;
} Scheduling;

void scheduling_ask_for_prompt_wakeups(void)
{
    Scheduling own = {0};
    /* The flag would also keep a raised priority from our children. */
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0 || own.policy != SCHED_NORMAL ||
        own.nice < 0)
        return;
    own.flags = SCHED_FLAG_RESET_ON_FORK;
    own.slice_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &own, 0);
}
