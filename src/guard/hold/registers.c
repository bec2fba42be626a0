#include "guard/hold/registers.h"

#include "base/alloc.h"
#include "base/units.h"
#include "guard/hold/tracee.h"

#include <elf.h>
#include <errno.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#if defined(__x86_64__)

enum { CALL_INSTRUCTION_BYTES = 2, CODE_SEGMENT_64 = 0x33, RESTART_UNLESS_HANDLED = 514 };

bool registers_get(pid_t tid, Registers *registers)
{
    return ptrace(PTRACE_GETREGS, tid, 0, registers) == 0;
}

bool registers_set(pid_t tid, const Registers *registers)
{
    Registers outside_call = *registers;
    outside_call.orig_rax = UINT64_MAX;
    return ptrace(PTRACE_SETREGS, tid, 0, &outside_call) == 0;
}

/* A 64-bit program can make 32-bit calls too, by `int 0x80`. */
static bool is_foreign(pid_t tid, const Registers *registers)
{
    struct __ptrace_syscall_info info = {.arch = AUDIT_ARCH_X86_64};
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info);
    return registers->cs != CODE_SEGMENT_64 || info.arch != AUDIT_ARCH_X86_64;
}

StopPlace registers_locate(pid_t tid, const Registers *registers, Call *call)
{
    const Registers *r = registers;
    if ((int32_t)r->orig_rax < 0 || is_restart_code(registers_result(r)))
        return PLACE_HARMLESS;
    *call = (Call){(long)r->orig_rax, {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9}};
    return is_foreign(tid, r) ? PLACE_FOREIGN : PLACE_AFTER_CALL;
}

int64_t registers_result(const Registers *registers)
{
    return (int64_t)registers->rax;
}

Registers registers_with_result(const Registers *after_call, int64_t result)
{
    Registers r = *after_call;
    r.rax = (uint64_t)result;
    return r;
}

Registers registers_before_call(const Registers *after_call, const Call *call)
{
    Registers r = *after_call;
    r.rip -= CALL_INSTRUCTION_BYTES;
    r.rax = (uint64_t)call->number;
    unsigned long long *args[] = {&r.rdi, &r.rsi, &r.rdx, &r.r10, &r.r8, &r.r9};
    for (size_t i = 0; i < COUNT_OF(args); i++)
        *args[i] = call->args[i];
    return r;
}

bool registers_ask_for_restart(pid_t tid, const Registers *after_call)
{
    Registers r = registers_with_result(after_call, -RESTART_UNLESS_HANDLED);
    ptrace(PTRACE_SETREGS, tid, 0, &r);
    return true;
}

#elif defined(__aarch64__)

/*
 * By the time that a thread stops here, the kernel has rewound a call that it will restart, and has
 * forgotten any other: its number is -1, and its result has replaced its first argument.
 */

enum { CALL_INSTRUCTION_BYTES = 4, NUMBER_REGISTER = 8, SIGNAL_FRAME_REACH = 16 * KIB };
static const uint32_t CALL_INSTRUCTION = 0xd4000001; /* svc #0 */

static bool set_call_number(pid_t tid, int number)
{
    struct iovec part = {&number, sizeof number};
    return ptrace(PTRACE_SETREGSET, tid, NT_ARM_SYSTEM_CALL, &part) == 0;
}

/* A 32-bit program fills only part of them, and leaves `pc` at 0. */
bool registers_get(pid_t tid, Registers *registers)
{
    *registers = (Registers){0};
    struct iovec part = {registers, sizeof *registers};
    return ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &part) == 0;
}

bool registers_set(pid_t tid, const Registers *registers)
{
    Registers copy = *registers;
    struct iovec part = {&copy, sizeof copy};
    return ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &part) == 0 && set_call_number(tid, -1);
}

/*
 * A thread on its way back from a signal handler looks just as it did when the signal cut its call
 * short. The handler's frame, beneath the stack, then has these very registers; but so may an old
 * one.
 */
static bool may_be_back_from_handler(pid_t tid, const Registers *registers)
{
    AUTO_FREE char *beneath = xcalloc(1, SIGNAL_FRAME_REACH);
    size_t length = SIGNAL_FRAME_REACH;
    while (length && !tracee_read(tid, registers->sp - length, beneath, length))
        length -= KIB;
    return memmem(beneath, length, registers, offsetof(Registers, pstate));
}

StopPlace registers_locate(pid_t tid, const Registers *registers, Call *call)
{
    if (!registers->pc)
        return PLACE_FOREIGN;
    errno = 0;
    long word = ptrace(PTRACE_PEEKTEXT, tid, registers->pc - CALL_INSTRUCTION_BYTES, 0);
    if (errno || (uint32_t)word != CALL_INSTRUCTION)
        return PLACE_HARMLESS;
    call->number = (long)registers->regs[NUMBER_REGISTER];
    memcpy(call->args, registers->regs, sizeof call->args);
    return may_be_back_from_handler(tid, registers) ? PLACE_AFTER_CALL_OR_HANDLER
                                                    : PLACE_AFTER_CALL_WITHOUT_FIRST_ARGUMENT;
}

int64_t registers_result(const Registers *registers)
{
    return (int64_t)registers->regs[0];
}

Registers registers_with_result(const Registers *after_call, int64_t result)
{
    Registers r = *after_call;
    r.regs[0] = (uint64_t)result;
    return r;
}

Registers registers_before_call(const Registers *after_call, const Call *call)
{
    Registers r = *after_call;
    r.pc -= CALL_INSTRUCTION_BYTES;
    r.regs[NUMBER_REGISTER] = (uint64_t)call->number;
    memcpy(r.regs, call->args, sizeof call->args);
    return r;
}

bool registers_ask_for_restart(pid_t tid, const Registers *after_call)
{
    (void)tid, (void)after_call;
    return false;
}

#else /* No thread is ever stopped, so none of these is called. */

bool registers_get(pid_t tid, Registers *registers)
{
    (void)tid, (void)registers;
    return false;
}

bool registers_set(pid_t tid, const Registers *registers)
{
    (void)tid, (void)registers;
    return false;
}

StopPlace registers_locate(pid_t tid, const Registers *registers, Call *call)
{
    (void)tid, (void)registers, (void)call;
    return PLACE_FOREIGN;
}

int64_t registers_result(const Registers *registers)
{
    (void)registers;
    return -ENOSYS;
}

Registers registers_with_result(const Registers *after_call, int64_t result)
{
    (void)result;
    return *after_call;
}

Registers registers_before_call(const Registers *after_call, const Call *call)
{
    (void)call;
    return *after_call;
}

bool registers_ask_for_restart(pid_t tid, const Registers *after_call)
{
    (void)tid, (void)after_call;
    return false;
}

#endif
