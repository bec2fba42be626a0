#include "sys/mark.h"

#include "base/alloc.h"
#include "sys/clock.h"

#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

/* A mark has this bit and none above it, which is far from any limit that somebody would set. */
enum { TOP_BIT = 62 };

/*
 * The first whose hard limit allows it bears the mark. Linux has ignored LOCKS and RSS since 2.4,
 * and to RTTIME, in microseconds, a mark is as good as no limit.
 */
static const __rlimit_resource_t bearers[] = {RLIMIT_LOCKS, RLIMIT_RTTIME, RLIMIT_RSS};

GuardMark mark_new(void)
{
    uint64_t bits = (uint64_t)getpid() << 40 ^ (uint64_t)clock_read_ns(CLOCK_REALTIME), noise;
    if (getrandom(&noise, sizeof noise, GRND_NONBLOCK) == sizeof noise)
        bits ^= noise;
    return bits >> (64 - TOP_BIT) | UINT64_C(1) << TOP_BIT;
}

void mark_self(GuardMark mark)
{
    for (size_t i = 0; i < COUNT_OF(bearers); i++) {
        struct rlimit limit;
        if (getrlimit(bearers[i], &limit) == 0 && limit.rlim_max >= mark &&
            setrlimit(bearers[i], &(struct rlimit){mark, limit.rlim_max}) == 0)
            return;
    }
}

bool mark_can_be_set(GuardMark mark)
{
    for (size_t i = 0; i < COUNT_OF(bearers); i++) {
        struct rlimit limit;
        if (getrlimit(bearers[i], &limit) == 0 && limit.rlim_max >= mark)
            return true;
    }
    return false;
}

GuardMark mark_of(pid_t pid)
{
    struct rlimit limit;
    for (size_t i = 0; i < COUNT_OF(bearers) && prlimit(pid, bearers[i], NULL, &limit) == 0; i++) {
        if (limit.rlim_cur >> TOP_BIT == 1)
            return limit.rlim_cur;
    }
    return 0;
}

bool mark_is_on(GuardMark mark, pid_t pid)
{
    clockid_t clock; /* which only a process has */
    return mark_of(pid) == mark && clock_getcpuclockid(pid, &clock) == 0;
}
