/*
 * An event loop on epoll. Watches and timers are structs that their owner embeds and keeps in
 * place while they are active. A callback may add, stop or free any of them.
 */
#pragma once

#include "base/error.h"

typedef struct Loop Loop;

typedef struct {
    int fd;
    void (*ready)(void *context); /* readable, writable if that was asked for, or hung up */
    void *context;
    bool wants_write; /* the loop's own */
} Watch;

typedef struct Timer {
    void (*due)(void *context);
    void *context;
    bool armed; /* this and the rest are the loop's own */
    int64_t deadline_ms;
    struct Timer *next;
} Timer;

Loop *loop_new(Error *err);
void loop_free(Loop *loop);

bool loop_watch(Loop *loop, Watch *watch, Error *err);
void loop_want_write(Loop *loop, Watch *watch, bool wanted);

/* Call this before closing the descriptor. */
void loop_unwatch(Loop *loop, Watch *watch);

/* A timer fires once. Arming one that is armed moves it. */
void loop_arm(Loop *loop, Timer *timer, int64_t delay_ms);
void loop_disarm(Loop *loop, Timer *timer);

/* Runs the callbacks of all that is ready or due, having first waited for one if `may_wait`. */
void loop_turn(Loop *loop, bool may_wait);
