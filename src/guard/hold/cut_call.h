/*
 * What an interruption did to a system call, and how to make that good.
 *
 * To stop a thread the kernel makes it believe that a signal is waiting. Most calls then start
 * again by themselves. The rest, as signal(7) has it, fail with EINTR or return with part of their
 * work done. From outside, such a result cannot be told from one that the call came to by itself.
 * So a call is carried on only where that is right either way: where it would have gone on had it
 * been able to, and where asking for the rest meets the same end of file or error once more.
 */
#pragma once

#include "base/vec.h"
#include "guard/hold/registers.h"

typedef enum {
    CUT_NOTHING,
    CUT_BEFORE_WORK, /* it did nothing, and is to be made again */
    CUT_MIDWAY,      /* see the Remainder */
    CUT_BEYOND_REPAIR,
} Cut;

typedef struct {
    uint64_t address, length;
} Span;

/* The work that is left, as further calls. */
typedef struct {
    int64_t total; /* the result that the program is to get, so far */

    /* Private. */
    Call call;
    const struct CallShape *shape;
    VEC(Span) spans; /* the last is next */
} Remainder;

typedef struct {
    pid_t pid, tid;
    Call call;
    int64_t result;
} EndedCall;

/* The thread must be stopped. For CUT_MIDWAY it fills `rest`, which must be zeroed or freed. */
Cut call_assess(const EndedCall *ended, Remainder *rest);

typedef enum {
    FIRST_IS_NO_FILE,
    FIRST_IS_READ,
    FIRST_IS_WRITTEN,
    FIRST_IS_SOME_FILE,
    FIRST_IS_POLL_SET,
    FIRST_IS_RING,
} FirstArgument;

FirstArgument call_first_argument(long number);

/* For a message: "recvmmsg", or "number 470". Valid until the next call. */
const char *call_name(long number);

/* Whether the kernel takes up this call by itself just where it left off, its timeout too. */
bool call_is_plain_sleep(long number);

Call remainder_next_call(const Remainder *rest);

/* Takes the result of that call, which may have been disturbed in turn. False if the work is over.
 */
bool remainder_take_result(Remainder *rest, int64_t result, bool was_disturbed);

void remainder_free(Remainder *rest);
