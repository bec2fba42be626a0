/* Cuts what a socket might bring into frames, and decodes each as a request and as a reply. */
#include "client/protocol.h"
#include "fuzz.h"
#include "sys/channel.h"
#include "sys/fd.h"

#include <sys/socket.h>

static void decode(Str frame)
{
    AUTO_BUF Buf again = {0};
    Error err;
    Request request;
    if (request_decode(frame, &request, &err)) {
        request_encode(&again, &request);
        REQUIRE(request_decode(buf_str(&again), &request, &err));
    }
    Reply reply;
    if (reply_decode(frame, &reply, &err)) {
        buf_clear(&again);
        reply_encode(&again, &reply);
        REQUIRE(reply_decode(buf_str(&again), &reply, &err));
    }
}

void fuzz(Arena *arena, Str input)
{
    enum { FITS_IN_SOCKET_BYTES = 32 << 10 };
    (void)arena;
    decode(input);

    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    REQUIRE(fd_write_all(ends[0], str_slice(input, 0, FITS_IN_SOCKET_BYTES)));
    fd_close(&ends[0]);
    Channel channel = {.fd = ends[1]};
    for (Str frame; channel_receive(&channel, &frame);)
        decode(frame);
    channel_close(&channel);
}
