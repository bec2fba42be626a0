/* Calls that a signal leaves with part of their data moved. Every byte is checked where it arrives.
 */
#include "calls.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <pty.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 2 << 20, SIP = 64 << 10, LARGE = 32 << 20 };

static unsigned char data[SIZE], landing[LARGE];

/* Uneven parts, one of them empty. */
#define PARTS(bytes, size)                                                                         \
    (struct iovec[])                                                                               \
    {                                                                                              \
        {bytes, 7}, {(bytes) + 7, 0}, {(bytes) + 7, (size) / 3},                                   \
        {                                                                                          \
            (bytes) + 7 + (size) / 3, (size)-7 - (size) / 3                                        \
        }                                                                                          \
    }

__attribute__((constructor)) static void make_data(void)
{
    for (unsigned i = 0; i < SIZE; i++)
        data[i] = (unsigned char)(i * 2654435761U >> 24);
}

static void expect_data(void)
{
    EXPECT(memcmp(landing, data, SIZE), 0);
    memset(landing, 0, SIZE);
}

static void drain_slowly(int fd)
{
    for (ssize_t done = 0, count; done < SIZE; done += count) {
        count = read(fd, landing + done, (size_t)(SIZE - done < SIP ? SIZE - done : SIP));
        EXPECT(count > 0, 1);
        if ((done + count) / SIP != done / SIP)
            dawdle();
    }
    expect_data();
}

static void feed_slowly(int fd)
{
    for (int done = 0; done < SIZE; done += SIP) {
        EXPECT(write(fd, data + done, SIP), SIP);
        dawdle();
    }
}

typedef struct {
    int ours, theirs;
    pid_t peer;
} Link;

static Link join(int ours, int theirs, void (*peer)(int))
{
    close_in_child = ours;
    Link link = {ours, -1, in_child(peer, theirs)};
    close_in_child = -1;
    close(theirs);
    return link;
}

static Link over_pipe(void)
{
    int ends[2];
    EXPECT(pipe(ends), 0);
    return join(ends[1], ends[0], drain_slowly);
}

static Link over_socket(void (*peer)(int))
{
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    return join(ends[0], ends[1], peer);
}

static Link over_tcp(void (*peer)(int))
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0), ours = socket(AF_INET, SOCK_STREAM, 0);
    EXPECT(setsockopt(ours, SOL_SOCKET, SO_SNDBUF, &(int){2 * SIP}, sizeof(int)), 0);
    EXPECT(bind(listener, (struct sockaddr *)&place, sizeof place) || listen(listener, 1), 0);
    EXPECT(getsockname(listener, (struct sockaddr *)&place, &(socklen_t){sizeof place}), 0);
    EXPECT(connect(ours, (struct sockaddr *)&place, sizeof place), 0);
    int theirs = accept(listener, NULL, NULL);
    close(listener);
    return join(ours, theirs, peer);
}

static void finish(Link link)
{
    expect_clean_exit(link.peer);
    close(link.ours);
    close(link.theirs);
}

/* With a timeout, a socket's calls fail with EINTR where they would have been restarted. */
static void set_timeouts(int fd)
{
    struct timeval hour = {.tv_sec = 3600};
    EXPECT(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &hour, sizeof hour), 0);
    EXPECT(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour), 0);
}

static void write_pipe(void)
{
    Link link = over_pipe();
    EXPECT(write(link.ours, data, SIZE), SIZE);
    finish(link);
}

static void writev_pipe(void)
{
    Link link = over_pipe();
    EXPECT(writev(link.ours, PARTS(data, SIZE), 4), SIZE);
    finish(link);
    link = over_pipe();
    EXPECT(pwritev2(link.ours, PARTS(data, SIZE), 4, -1, 0), SIZE);
    finish(link);
}

static void send_stream(void)
{
    Link link = over_tcp(drain_slowly);
    EXPECT(send(link.ours, data, SIZE, MSG_NOSIGNAL), SIZE);
    finish(link);
    link = over_socket(drain_slowly);
    set_timeouts(link.ours);
    EXPECT(sendmsg(link.ours, &(struct msghdr){.msg_iov = PARTS(data, SIZE), .msg_iovlen = 4}, 0),
           SIZE);
    finish(link);
}

static void receive_all(void)
{
    Link link = over_tcp(feed_slowly);
    set_timeouts(link.ours);
    EXPECT(recv(link.ours, landing, SIZE, MSG_WAITALL), SIZE);
    expect_data();
    finish(link);
    link = over_socket(feed_slowly);
    struct msghdr message = {.msg_iov = PARTS(landing, SIZE), .msg_iovlen = 4};
    EXPECT(recvmsg(link.ours, &message, MSG_WAITALL), SIZE);
    expect_data();
    finish(link);
}

static void feed_bytes(int fd)
{
    for (int i = 0; i < 40; i++) {
        EXPECT(write(fd, data + i, 1), 1);
        dawdle();
    }
}

static void peek_all(void)
{
    Link link = over_tcp(feed_bytes);
    EXPECT(recv(link.ours, landing, 40, MSG_WAITALL | MSG_PEEK), 40);
    EXPECT(memcmp(landing, data, 40), 0);
    finish(link);
}

static void read_to_low_water(void)
{
    Link link = over_socket(feed_bytes);
    EXPECT(setsockopt(link.ours, SOL_SOCKET, SO_RCVLOWAT, &(int){40}, sizeof(int)), 0);
    EXPECT(read(link.ours, landing, 100), 40);
    finish(link);
}

static Link over_terminal(void (*peer)(int))
{
    struct termios raw = {0};
    cfmakeraw(&raw);
    raw.c_cflag |= CREAD;
    raw.c_cc[VMIN] = 40;
    Link link;
    EXPECT(openpty(&link.theirs, &link.ours, NULL, &raw, NULL), 0);
    link.peer = in_child(peer, link.theirs);
    return link;
}

static void terminal(void)
{
    Link link = over_terminal(drain_slowly);
    EXPECT(write(link.ours, data, SIZE), SIZE);
    finish(link);
    link = over_terminal(feed_bytes);
    EXPECT(read(link.ours, landing, 100), 40);
    finish(link);
}

/* These come short by themselves. To ask for the rest would hang, or join two messages. */
static void short_by_nature(void)
{
    int pipe_ends[2], stream[2], packets[2];
    EXPECT(pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, stream) ||
               socketpair(AF_UNIX, SOCK_DGRAM, 0, packets),
           0);
    int file = memfd_create("file", 0);
    EXPECT(write(file, data, SIZE), SIZE);
    for (int i = 0; i < 300; i++) {
        EXPECT(write(pipe_ends[1], data, 10) + read(pipe_ends[0], landing, 100), 20);
        EXPECT(write(stream[1], data, 10) + recv(stream[0], landing, 100, 0), 20);
        EXPECT(write(packets[1], data, 10) + write(packets[1], data, 20), 30);
        EXPECT(recv(packets[0], landing, 100, MSG_WAITALL), 10);
        EXPECT(recv(packets[0], landing, 100, MSG_WAITALL), 20);
        EXPECT(pread(file, landing, SIZE, SIZE - 10), 10);
        ssize_t fits = sendfile(pipe_ends[1], file, &(off_t){0}, SIZE);
        EXPECT(fits < SIZE && read(pipe_ends[0], landing, SIZE) == fits, 1);
    }
}

/* Each 64 bytes of it must have been written. */
static void expect_filled(int size)
{
    static const unsigned char untouched[64] = {[0 ... 63] = 0xAA};
    for (int at = 0; at < size; at += 64)
        EXPECT(memcmp(landing + at, untouched, 64) != 0, 1);
    memset(landing, 0xAA, (size_t)size);
}

static void read_devices(void)
{
    int zero = open("/dev/zero", O_RDONLY), noise = open("/dev/urandom", O_RDWR);
    memset(landing, 0xAA, LARGE);
    EXPECT(read(zero, landing, LARGE), LARGE);
    expect_filled(LARGE);
    EXPECT(preadv(zero, PARTS(landing, LARGE), 4, 5), LARGE);
    expect_filled(LARGE);
    EXPECT(readv(noise, PARTS(landing, SIZE), 4), SIZE);
    expect_filled(SIZE);
    EXPECT(pread(noise, landing, SIZE, 0), SIZE);
    expect_filled(SIZE);
    EXPECT(getrandom(landing, SIZE, 0), SIZE);
    expect_filled(SIZE);
    EXPECT(write(noise, data, SIZE), SIZE);
}

static void between_files(void)
{
    int from = memfd_create("from", 0), to = memfd_create("to", 0), ends[2];
    EXPECT(pwrite(from, data, SIZE, 0), SIZE);
    EXPECT(pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, SIZE / 2) < 0, 0);
    for (int i = 0; i < 12; i++) {
        EXPECT(ftruncate(to, 0) || lseek(to, 0, SEEK_SET), 0);
        if (i % 3 == 0)
            EXPECT(sendfile(to, from, &(off_t){0}, SIZE), SIZE);
        else if (i % 3 == 1)
            EXPECT(copy_file_range(from, &(off_t){0}, to, NULL, LARGE, 0), SIZE);
        for (int half = 0; i % 3 == 2 && half < SIZE; half += SIZE / 2) {
            EXPECT(write(ends[1], data + half, SIZE / 2), SIZE / 2);
            EXPECT(splice(ends[0], NULL, to, NULL, SIZE, 0), SIZE / 2);
        }
        EXPECT(pread(to, landing, LARGE, 0), SIZE);
        expect_data();
    }
    Link link = over_tcp(drain_slowly);
    EXPECT(sendfile(link.ours, from, NULL, SIZE), SIZE);
    finish(link);
}

/* This one cannot be mended, and must be found out. */
static void receive_batch(void)
{
    int ends[2];
    struct mmsghdr messages[40] = {0};
    EXPECT(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends), 0);
    pid_t peer = in_child(feed_bytes, ends[1]);
    EXPECT(recvmmsg(ends[0], messages, 40, 0, NULL), 40);
    expect_clean_exit(peer);
}

const Case transfer_cases[] = {
    CASE(write_pipe),   CASE(writev_pipe),       CASE(send_stream),   CASE(receive_all),
    CASE(peek_all),     CASE(read_to_low_water), CASE(terminal),      CASE(short_by_nature),
    CASE(read_devices), CASE(between_files),     CASE(receive_batch), {0},
};
