/*
 * Frames over a Unix stream socket: a length of four bytes, little-endian, then that many bytes.
 * The socket may be blocking or not. Only processes of the same user can be peers.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

enum { FRAME_LIMIT_BYTES = 64 << 20 };

typedef struct {
    int fd;
    Buf in;
    size_t taken; /* bytes of `in` that have been handed out */
    Buf out;
    size_t sent;       /* bytes of `out` that have been written */
    bool ended;        /* the peer has gone, or has sent nonsense */
    bool peer_is_deaf; /* a write has failed */
} Channel;

/* These give a descriptor, or -1. The path may be longer than sockaddr_un allows. */
int socket_listen(const char *path, Error *err);  /* non-blocking; replaces a stale socket */
int socket_connect(const char *path, Error *err); /* blocking */
int socket_accept(int listen_fd);                 /* non-blocking; -1 if nobody waits */

/* The process that made the other end, or -1. */
pid_t socket_peer(int fd);

void channel_queue(Channel *channel, Str frame);

/* Writes what the socket will take. Returns whether nothing is left to write. */
bool channel_flush(Channel *channel);

/* Reads once. That ends the life of the frames handed out so far. */
void channel_fill(Channel *channel);

/* Takes the next whole frame that has been read, if there is one. */
bool channel_next(Channel *channel, Str *frame);

/* For a blocking socket: waits for the next frame. False if the channel ends first. */
bool channel_receive(Channel *channel, Str *frame);

/* Leaves a channel with no socket. */
void channel_close(Channel *channel);
