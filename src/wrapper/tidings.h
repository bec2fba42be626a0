/*
 * What wrappers tell the watcher for the administrator's sake, each in one datagram to an abstract
 * socket that the slot's ad names. Any local user could send one, so they decide nothing.
 */
#pragma once

#include "base/buf.h"

typedef enum {
    TIDING_STOP = 'S',
    TIDING_WARNING = 'W',
    TIDING_FAULT = 'F',
    TIDING_NONE = '-'
} TidingKind;

/* Never waits. `watcher` may be NULL. False if nobody listens under that name. */
bool tidings_send(const char *watcher, TidingKind kind, const char *text);

typedef struct {
    int fd; /* -1 if the name was taken */
    char name[48];
    int64_t stops, warnings;
    char fault[512]; /* the latest; or empty */
} Tidings;

/* The name is the same for each watcher of one startd. */
void tidings_listen(Tidings *tidings);

/* Takes in what has come. */
void tidings_receive(Tidings *tidings);

/* Appends them as lines of an ad, with this program's version. */
void tidings_publish(const Tidings *tidings, Buf *out);
