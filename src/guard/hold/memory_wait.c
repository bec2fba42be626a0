#include "guard/hold/memory_wait.h"

#include "sys/clock.h"

/* How much a job that is held may gain, as its sleeping threads wake, before each next measure. */
enum {
    HOLD_AGAIN_BYTES = MIB / 2,
    HOLD_FIRMLY_BYTES = 8 * MIB,
    REFUSED_BYTES = 16 * MIB,
    UNSTOPPABLE_BYTES = 256 * MIB, /* one call may be about to end, and then no work is lost */
};

enum {
    HOLD_FRESHNESS_NS = 100 * 1000, /* of the list of processes */
};

int64_t memory_wait_hold(MemoryWait *wait, Tree *tree, int64_t used_bytes)
{
    if (!memory_wait_is_on(wait)) {
        wait->began_ns = clock_steady_ns();
        wait->first_bytes = used_bytes;
    }
    wait->is_waiting = true;
    wait->holder.is_lenient = false;
    wait->last_bytes = used_bytes;
    tree_refresh_if_older(tree, HOLD_FRESHNESS_NS);
    holder_hold(&wait->holder, tree,
                used_bytes - wait->first_bytes < HOLD_FIRMLY_BYTES ? HOLD_LIGHTLY : HOLD_FIRMLY);
    return used_bytes + HOLD_AGAIN_BYTES;
}

const char *memory_wait_failure(const MemoryWait *wait)
{
    int64_t gained_bytes = memory_wait_is_on(wait) ? wait->last_bytes - wait->first_bytes : 0;
    if (*wait->holder.damage)
        return wait->holder.damage;
    if (*wait->holder.refusal && gained_bytes >= REFUSED_BYTES)
        return wait->holder.refusal;
    return gained_bytes >= UNSTOPPABLE_BYTES ? "it went on growing within one system call" : NULL;
}

static int64_t waited_ns(const MemoryWait *wait)
{
    return wait->earlier_ns + (memory_wait_is_on(wait) ? clock_steady_ns() - wait->began_ns : 0);
}

void memory_wait_end(MemoryWait *wait, Tree *tree)
{
    if (!memory_wait_is_on(wait) || *wait->holder.damage)
        return;
    wait->earlier_ns = waited_ns(wait);
    wait->is_waiting = false;
    if (!wait->is_suspended)
        holder_release(&wait->holder);
    tree_expect_activity(tree);
}

void memory_wait_suspend(MemoryWait *wait, Tree *tree)
{
    if (wait->is_suspended)
        return;
    wait->is_suspended = true;
    wait->holder.is_lenient = !wait->is_waiting;
    tree_refresh(tree, REFRESH_ALL);
    holder_hold(&wait->holder, tree, HOLD_WHOLLY);
}

void memory_wait_continue(MemoryWait *wait)
{
    if (wait->is_suspended && !wait->is_waiting)
        holder_release(&wait->holder);
    wait->is_suspended = false;
}

void memory_wait_stop_clock(MemoryWait *wait)
{
    wait->earlier_ns = waited_ns(wait);
    wait->is_waiting = wait->is_suspended = false;
    holder_clear(&wait->holder);
}

double memory_wait_seconds(const MemoryWait *wait)
{
    return (double)waited_ns(wait) / 1e9;
}

void memory_wait_reset(MemoryWait *wait)
{
    holder_clear(&wait->holder);
    *wait = (MemoryWait){0};
}
