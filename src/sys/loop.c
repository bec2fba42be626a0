#include "sys/loop.h"

#include "sys/clock.h"

#include <sys/epoll.h>
#include <unistd.h>

enum { EVENTS_PER_TURN = 64 };

struct Loop {
    int epoll_fd;
    Timer *timers; /* soonest first; a process has only a handful */
    struct epoll_event events[EVENTS_PER_TURN];
    int event_count; /* of the turn in progress */
};

Loop *loop_new(Error *err)
{
    int fd = epoll_create1(EPOLL_CLOEXEC);
    if (fd < 0) {
        error_set_errno(err, "cannot make an event loop");
        return NULL;
    }
    Loop *loop = xcalloc(1, sizeof *loop);
    loop->epoll_fd = fd;
    return loop;
}

void loop_free(Loop *loop)
{
    if (loop)
        close(loop->epoll_fd);
    free(loop);
}

static bool control(Loop *loop, int operation, Watch *watch)
{
    struct epoll_event event = {.events = EPOLLIN | (watch->wants_write ? EPOLLOUT : 0U),
                                .data.ptr = watch};
    return epoll_ctl(loop->epoll_fd, operation, watch->fd, &event) == 0;
}

bool loop_watch(Loop *loop, Watch *watch, Error *err)
{
    watch->wants_write = false;
    return control(loop, EPOLL_CTL_ADD, watch) || fail_errno(err, "cannot watch a descriptor");
}

void loop_want_write(Loop *loop, Watch *watch, bool wanted)
{
    if (watch->wants_write == wanted)
        return;
    watch->wants_write = wanted;
    control(loop, EPOLL_CTL_MOD, watch);
}

void loop_unwatch(Loop *loop, Watch *watch)
{
    control(loop, EPOLL_CTL_DEL, watch);
    for (int i = 0; i < loop->event_count; i++) {
        if (loop->events[i].data.ptr == watch)
            loop->events[i].data.ptr = NULL;
    }
}

void loop_disarm(Loop *loop, Timer *timer)
{
    for (Timer **link = &loop->timers; timer->armed && *link; link = &(*link)->next) {
        if (*link == timer) {
            *link = timer->next;
            timer->armed = false;
            return;
        }
    }
}

void loop_arm(Loop *loop, Timer *timer, int64_t delay_ms)
{
    loop_disarm(loop, timer);
    timer->deadline_ms = clock_steady_ms() + delay_ms;
    Timer **link = &loop->timers;
    while (*link && (*link)->deadline_ms <= timer->deadline_ms)
        link = &(*link)->next;
    timer->next = *link;
    timer->armed = true;
    *link = timer;
}

static int timeout_ms(const Loop *loop)
{
    if (!loop->timers)
        return -1;
    int64_t left_ms = loop->timers->deadline_ms - clock_steady_ms();
    return left_ms < 0 ? 0 : (int)MIN(left_ms, INT32_MAX);
}

void loop_turn(Loop *loop, bool may_wait)
{
    loop->event_count =
        epoll_wait(loop->epoll_fd, loop->events, EVENTS_PER_TURN, may_wait ? timeout_ms(loop) : 0);
    for (int i = 0; i < loop->event_count; i++) {
        Watch *watch = loop->events[i].data.ptr;
        if (watch)
            watch->ready(watch->context);
    }
    loop->event_count = 0;

    int64_t now_ms = clock_steady_ms();
    while (loop->timers && loop->timers->deadline_ms <= now_ms) {
        Timer *timer = loop->timers;
        loop_disarm(loop, timer);
        timer->due(timer->context);
    }
}
