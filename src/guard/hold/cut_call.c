#include "guard/hold/cut_call.h"

#include "guard/hold/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum {
    /* Up to here (Linux 6.17), only the calls below give a result that a signal has left partial.
     */
    LAST_REVIEWED_CALL = 469,
    MOST_IN_ONE_CALL = 0x7ffff000, /* bytes: see write(2) */
    NONE = -1,
    WHOLE = INT_MAX,
};

/* How a call says where its data is. */
typedef enum {
    DATA_BUFFER,  /* an address and a length, or a length alone */
    DATA_VECTOR,  /* an array of iovec and its length */
    DATA_MESSAGE, /* a msghdr */
} DataForm;

/* Which arguments are which, by index. */
typedef struct CallShape {
    DataForm form;
    int address, length;
    int offset; /* in the file; an offset of -1 stands for the file's own position */
    int flags;
    int unit; /* the bytes that each of `length` takes at `address` */
} CallShape;

static const CallShape buffer = {DATA_BUFFER, 1, 2, NONE, NONE, 1},
                       buffer_at = {DATA_BUFFER, 1, 2, 3, NONE, 1},
                       buffer_first = {DATA_BUFFER, 0, 1, NONE, NONE, 1},
                       socket_buffer = {DATA_BUFFER, 1, 2, NONE, 3, 1},
                       vector = {DATA_VECTOR, 1, 2, NONE, NONE, 1},
                       vector_at = {DATA_VECTOR, 1, 2, 3, NONE, 1},
                       message = {DATA_MESSAGE, 1, NONE, NONE, 2, 1},
                       length_fourth = {DATA_BUFFER, NONE, 3, NONE, NONE, 1},
                       length_fifth = {DATA_BUFFER, NONE, 4, NONE, NONE, 1},
                       events = {DATA_BUFFER, 3, 1, NONE, NONE, sizeof(struct io_event)};

/*
 * For a call that did less than it was asked: how much it would have done before it returned,
 * had nothing interrupted it. WHOLE is all, 0 is no more than it did, and NONE is not known.
 */
typedef int64_t Aim(const EndedCall *ended, int flags);

static TraceeFile file_of(const EndedCall *ended, size_t index)
{
    return tracee_file(ended->tid, (int)ended->call.args[index]);
}

static int64_t aim_at_all(const EndedCall *ended, int flags)
{
    (void)ended, (void)flags;
    return WHOLE;
}

static int64_t aim_of_read(const EndedCall *ended, int flags)
{
    TraceeFile file = file_of(ended, 0);
    int fd = (int)ended->call.args[0];
    if (file.kind == FILE_KIND_STORED || file.kind == FILE_KIND_ENDLESS)
        return WHOLE;
    if ((file.kind != FILE_KIND_SOCKET && file.kind != FILE_KIND_TERMINAL) || !file.blocks ||
        flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE))
        return 0;
    if (!(flags & MSG_WAITALL))
        return tracee_least_read(ended->pid, fd);
    int type = tracee_socket_type(ended->pid, fd);
    return type == SOCK_STREAM ? WHOLE : type ? 0 : NONE;
}

static int64_t aim_of_write(const EndedCall *ended, int flags)
{
    TraceeFile file = file_of(ended, 0);
    if (file.kind == FILE_KIND_STORED || file.kind == FILE_KIND_ENDLESS)
        return WHOLE;
    if (!file.blocks || flags & MSG_DONTWAIT)
        return 0;
    return file.kind < FILE_KIND_STORED || flags & (MSG_OOB | MSG_ZEROCOPY) ? NONE : WHOLE;
}

/* Into a pipe, sendfile and splice move what fits, and never wait for more room. */
static int64_t aim_of_sendfile(const EndedCall *ended, int flags)
{
    return file_of(ended, 0).kind == FILE_KIND_PIPE ? 0 : aim_of_write(ended, flags);
}

static int64_t aim_of_splice(const EndedCall *ended, int flags)
{
    (void)flags;
    return file_of(ended, 2).kind == FILE_KIND_PIPE ? 0 : WHOLE;
}

typedef struct {
    long number;
    const char *name;
    const CallShape *shape;
    Aim *aim;
    long plain_number; /* for a vector or a message: the call that moves one part of it */
} PartialCall;

#define CALL(name) SYS_##name, #name

static const PartialCall partial_calls[] = {
    {CALL(read), &buffer, aim_of_read},
    {CALL(pread64), &buffer_at, aim_of_read},
    {CALL(readv), &vector, aim_of_read, SYS_read},
    {CALL(preadv), &vector_at, aim_of_read, SYS_pread64},
    {CALL(preadv2), &vector_at, aim_of_read, SYS_pread64},
    {CALL(recvfrom), &socket_buffer, aim_of_read},
    {CALL(recvmsg), &message, aim_of_read, SYS_recvfrom},
    {CALL(write), &buffer, aim_of_write},
    {CALL(pwrite64), &buffer_at, aim_of_write},
    {CALL(writev), &vector, aim_of_write, SYS_write},
    {CALL(pwritev), &vector_at, aim_of_write, SYS_pwrite64},
    {CALL(pwritev2), &vector_at, aim_of_write, SYS_pwrite64},
    {CALL(sendto), &socket_buffer, aim_of_write},
    {CALL(sendmsg), &message, aim_of_write, SYS_sendto},
    {CALL(sendfile), &length_fourth, aim_of_sendfile},
    {CALL(splice), &length_fifth, aim_of_splice},
    {CALL(copy_file_range), &length_fifth, aim_at_all},
    {CALL(getrandom), &buffer_first, aim_at_all},
    {CALL(io_getevents), &events, aim_at_all},
    {CALL(io_pgetevents), &events, aim_at_all},
    {CALL(io_uring_enter)},
    {CALL(recvmmsg)},
    {CALL(sendmmsg)},
    {CALL(epoll_pwait)},
    {CALL(close)},
    {CALL(ptrace)},
};

static const PartialCall *find_partial_call(long number)
{
    for (size_t i = 0; i < COUNT_OF(partial_calls); i++) {
        if (partial_calls[i].number == number)
            return &partial_calls[i];
    }
    return NULL;
}

FirstArgument call_first_argument(long number)
{
    const PartialCall *row = find_partial_call(number);
    if (number == SYS_epoll_pwait || number == SYS_io_uring_enter)
        return number == SYS_epoll_pwait ? FIRST_IS_POLL_SET : FIRST_IS_RING;
    if (row && (row->aim == aim_of_read || row->aim == aim_of_write))
        return row->aim == aim_of_read ? FIRST_IS_READ : FIRST_IS_WRITTEN;
    bool copies = row && (row->shape == &length_fourth || row->shape == &length_fifth);
    return copies || number == SYS_recvmmsg || number == SYS_sendmmsg ? FIRST_IS_SOME_FILE
                                                                      : FIRST_IS_NO_FILE;
}

const char *call_name(long number)
{
    static char unknown[32];
    const PartialCall *row = find_partial_call(number);
    snprintf(unknown, sizeof unknown, "number %ld", number);
    return row ? row->name : unknown;
}

bool call_is_plain_sleep(long number)
{
    static const long sleeps[] = {
        SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll,         SYS_pselect6,
        SYS_wait4, SYS_waitid,    SYS_restart_syscall, SYS_rt_sigsuspend,
#ifdef SYS_poll
        SYS_poll,  SYS_select,    SYS_pause,
#endif
    };
    for (size_t i = 0; i < COUNT_OF(sleeps); i++) {
        if (sleeps[i] == number)
            return true;
    }
    return false;
}

static uint64_t argument(const Call *call, int index)
{
    return index == NONE ? 0 : call->args[index];
}

/* Gives the call's data in order. False if it has more to it than data, which would be lost. */
static bool list_spans(const EndedCall *ended, const PartialCall *row, Remainder *whole)
{
    Span data = {argument(&ended->call, row->shape->address),
                 argument(&ended->call, row->shape->length)};
    if (row->shape->form == DATA_BUFFER) {
        VEC_PUSH(&whole->spans, data);
        return true;
    }
    struct msghdr header = {0};
    if (row->shape->form == DATA_MESSAGE &&
        tracee_read(ended->tid, data.address, &header, sizeof header))
        data = (Span){(uint64_t)header.msg_iov, header.msg_iovlen};

    Span parts[IOV_MAX];
    size_t count = MIN(data.length, COUNT_OF(parts));
    if (tracee_read(ended->tid, data.address, parts, count * sizeof *parts)) {
        for (size_t i = 0; i < count; i++)
            VEC_PUSH(&whole->spans, parts[i]);
    }
    return !(row->number == SYS_recvmsg && header.msg_control);
}

/* Keeps, last first, what lies between `done` and `aim`. */
static void keep_undone(Remainder *rest, const Remainder *whole, uint64_t done, uint64_t aim)
{
    uint64_t start = 0, unit = (uint64_t)rest->shape->unit;
    VEC_EACH(span, &whole->spans) {
        uint64_t end = start + MIN(span->length, aim - start), from = MAX(start, done);
        if (from < end)
            VEC_PUSH(&rest->spans, (Span){span->address + (from - start) * unit, end - from});
        start = end;
    }
    for (size_t i = 0, count = rest->spans.count; i < count / 2; i++) {
        Span first = rest->spans.items[i];
        rest->spans.items[i] = rest->spans.items[count - 1 - i];
        rest->spans.items[count - 1 - i] = first;
    }
}

/* The call that carries on, but for its address and length. */
static void choose_call(const EndedCall *ended, const PartialCall *row, int flags, Remainder *rest)
{
    const Call *first = &ended->call;
    rest->call = *first;
    rest->shape = row->shape;
    if (row->shape->flags != NONE) {
        uint64_t kept = (uint64_t)(flags & ~MSG_FASTOPEN);
        rest->call = (Call){row->plain_number ?: row->number, {first->args[0], 0, 0, kept}};
        rest->shape = &socket_buffer;
    } else if (row->shape->form == DATA_VECTOR) {
        bool has_offset = row->shape->offset != NONE && (int64_t)first->args[3] != -1;
        long at_position = row->aim == aim_of_read ? SYS_read : SYS_write;
        rest->call.number = has_offset ? row->plain_number : at_position;
        rest->shape = has_offset ? &buffer_at : &buffer;
    } else if (row->number == SYS_splice) {
        rest->call.args[5] |= SPLICE_F_NONBLOCK; /* it takes what the pipe has, and no more */
    }
    if (rest->shape->offset != NONE)
        rest->call.args[rest->shape->offset] += (uint64_t)ended->result;
}

static Cut assess_transfer(const EndedCall *ended, const PartialCall *row, Remainder *rest)
{
    __attribute__((cleanup(remainder_free))) Remainder whole = {0};
    bool is_plain_data = list_spans(ended, row, &whole);
    uint64_t done = (uint64_t)ended->result, asked = 0;
    VEC_EACH(span, &whole.spans)
        asked = MIN(asked + MIN(span->length, MOST_IN_ONE_CALL), MOST_IN_ONE_CALL);
    if (done >= asked)
        return CUT_NOTHING;

    int flags = (int)argument(&ended->call, row->shape->flags);
    int64_t aim = row->aim(ended, flags);
    if (aim != NONE && (uint64_t)aim <= done)
        return CUT_NOTHING;
    if (flags & MSG_PEEK)
        return CUT_BEFORE_WORK;
    bool has_own_flags =
        (row->number == SYS_preadv2 || row->number == SYS_pwritev2) && ended->call.args[5];
    if (aim == NONE || !is_plain_data || has_own_flags)
        return has_own_flags && ended->call.args[5] & RWF_NOWAIT ? CUT_NOTHING : CUT_BEYOND_REPAIR;

    choose_call(ended, row, flags, rest);
    keep_undone(rest, &whole, done, MIN(asked, (uint64_t)aim));
    rest->total = ended->result;
    return CUT_MIDWAY;
}

/* It reports what it submitted, even if its wait was cut short. Waiting again is harmless. */
static Cut assess_ring(const EndedCall *ended, Remainder *rest)
{
    const uint64_t *args = ended->call.args;
    if (!(args[3] & IORING_ENTER_GETEVENTS) || !(uint32_t)args[2] ||
        ended->result != (uint32_t)args[1])
        return CUT_NOTHING;
    rest->call = ended->call;
    rest->call.args[1] = 0;
    rest->total = ended->result;
    return CUT_MIDWAY;
}

/* An interrupted recvmmsg leaves an error on its socket, and sendmmsg may have sent half of one. */
static Cut assess_batch(const EndedCall *ended)
{
    const uint64_t *args = ended->call.args;
    bool waits = !(args[3] & (MSG_DONTWAIT | MSG_WAITFORONE)) && file_of(ended, 0).blocks;
    bool may_split = tracee_socket_type(ended->pid, (int)args[0]) == SOCK_STREAM;
    return waits && (ended->result < MIN((uint32_t)args[2], IOV_MAX) || may_split)
               ? CUT_BEYOND_REPAIR
               : CUT_NOTHING;
}

Cut call_assess(const EndedCall *ended, Remainder *rest)
{
    long number = ended->call.number;
    /* A close that fails has closed all the same; and a thread can have only one tracer. */
    if ((number == SYS_close && ended->result == -EINTR) ||
        (number == SYS_ptrace && ended->result == -EPERM))
        return CUT_BEYOND_REPAIR;
    if (ended->result < 0)
        return ended->result == -EINTR ? CUT_BEFORE_WORK : CUT_NOTHING;
    if (number > LAST_REVIEWED_CALL)
        return CUT_BEYOND_REPAIR;
    if (number == SYS_io_uring_enter)
        return assess_ring(ended, rest);
    if (number == SYS_recvmmsg || number == SYS_sendmmsg)
        return assess_batch(ended);
    const PartialCall *row = find_partial_call(number);
    return row && row->shape && ended->result ? assess_transfer(ended, row, rest) : CUT_NOTHING;
}

Call remainder_next_call(const Remainder *rest)
{
    Call call = rest->call;
    if (!rest->shape)
        return call;
    Span next = VEC_LAST(&rest->spans);
    if (rest->shape->address != NONE)
        call.args[rest->shape->address] = next.address;
    call.args[rest->shape->length] = next.length;
    if (rest->shape == &events) /* the least and the most that are wanted */
        call.args[2] = next.length;
    return call;
}

bool remainder_take_result(Remainder *rest, int64_t result, bool was_disturbed)
{
    if (result == -EINTR || is_restart_code(result))
        return true;
    if (result <= 0 || !rest->shape)
        return result >= 0 && !rest->shape && was_disturbed;
    Span *next = &VEC_LAST(&rest->spans);
    uint64_t done = MIN((uint64_t)result, next->length);
    rest->total += result;
    next->address += done * (uint64_t)rest->shape->unit;
    next->length -= done;
    if (rest->shape->offset != NONE)
        rest->call.args[rest->shape->offset] += done;
    rest->spans.count -= !next->length;
    return rest->spans.count;
}

void remainder_free(Remainder *rest)
{
    VEC_FREE(&rest->spans);
    *rest = (Remainder){0};
}
