/*
 * The registers of a thread that ptrace has stopped, seen as a system call and its result. All that
 * differs between processors is behind this header.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#if defined(__x86_64__) || defined(__aarch64__)
#define REGISTERS_ARE_KNOWN true
typedef struct user_regs_struct Registers;
#else
#define REGISTERS_ARE_KNOWN false
typedef struct {
    char unused;
} Registers;
#endif

#if defined(__aarch64__)
#define REGISTERS_KEEP_ARGUMENTS false
#else
#define REGISTERS_KEEP_ARGUMENTS true
#endif

typedef struct {
    long number;
    uint64_t args[6];
} Call;

typedef enum {
    PLACE_HARMLESS,   /* in no call, or in one that the kernel will start again by itself */
    PLACE_AFTER_CALL, /* a call has returned, perhaps early */
    PLACE_AFTER_CALL_WITHOUT_FIRST_ARGUMENT,
    PLACE_AFTER_CALL_OR_HANDLER, /* likewise; or a real signal cut it, and has been handled */
    PLACE_FOREIGN,               /* in 32-bit code, whose calls are not known here */
} StopPlace;

/* Each returns false if the thread has died. */
bool registers_get(pid_t tid, Registers *registers);

/* The thread then goes on from just these: the kernel restarts no call on its behalf. */
bool registers_set(pid_t tid, const Registers *registers);

/* Where a thread that stopped for a signal or an interrupt was. `call` is set if after one. */
StopPlace registers_locate(pid_t tid, const Registers *registers, Call *call);

int64_t registers_result(const Registers *registers);

/* From a thread that is just after a call: one that has this result, and one about to call again.
 */
Registers registers_with_result(const Registers *after_call, int64_t result);
Registers registers_before_call(const Registers *after_call, const Call *call);

/*
 * Has the kernel start again the call that just failed with EINTR, unless a handler runs first.
 * False where the processor's kernel has made that choice before we could.
 */
bool registers_ask_for_restart(pid_t tid, const Registers *after_call);

/* The kernel's own errnos, from ERESTARTSYS on, which no program sees. */
static inline bool is_restart_code(int64_t result)
{
    return result <= -512 && result >= -516;
}
