/* A system call that leaves errno alone, for a child that shares our memory while we run on. */
#pragma once

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Gives the call's result, or minus the errno. */
static inline __attribute__((always_inline)) long raw_call(long number, long a, long b, long c,
                                                           long d, long e)
{
#if defined(__x86_64__)
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#else
    int before = errno;
    long result = syscall(number, a, b, c, d, e);
    result = result < 0 ? -errno : result;
    errno = before;
    return result;
#endif
}
