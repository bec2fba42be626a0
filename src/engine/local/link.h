/* The service's side of one local guard: its connection, its process and its files. */
#pragma once

#include "engine/codec.h"
#include "engine/journal.h"
#include "engine/local/protocol.h"
#include "sys/channel.h"

typedef struct {
    Arena arena;
    const char *home, *name, *folder;
    pid_t child; /* 0 for a guard of an earlier service */
    Channel channel;
    Watch watch;
    bool greeted;

    bool busy;
    RunId run;
    Buf ticket;

    /* Serials of its reports: passed on to the pool, committed, and known by it to be committed. */
    int64_t reported, committed, told;
} Link;

/* A link with no guard, to the folder `name`; or, given NULL, to no folder yet. */
Link *link_new(const char *home, const char *name);
void link_free(Link *link);

/* Makes a folder and starts a guard in it. Requests may be sent at once. See slot_serve. */
bool link_spawn(Link *link, const char *pool_home, Error *err);

/* A guard that is no longer there leaves the link with no socket. It fails if that is in doubt. */
bool link_reconnect(Link *link, Error *err);

/* Waits for a frame, or for the end of the channel, until a time by the steady clock. */
bool link_await(Link *link, int64_t deadline_ms, Str *frame);

/* Begins a frame in `out`. */
void link_begin_request(Link *link, Request request, Buf *out);

/* Notes that the guard has this run. */
void link_occupy(Link *link, RunId run, Str ticket);

/* The guard's journal and its last words, each empty if there is none. They live in `arena`. */
bool link_read_journal(const Link *link, Arena *arena, Str *journal, Error *err);
Str link_read_log(const Link *link, Arena *arena);

/* For a guard that has gone: ends what is left of its job, and clears all but its own folder. */
void link_clear_remains(Link *link, const char *execute);

void link_remove_folder(const Link *link);
