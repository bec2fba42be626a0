/* What every unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* base/error.h has its own fail(); tests use assert_true and the like. */
#undef fail

#include "base/error.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

#define assert_str(actual, expected)                                                               \
    do {                                                                                           \
        AUTO_BUF Buf asserted = {0};                                                               \
        buf_add(&asserted, actual);                                                                \
        assert_string_equal(buf_cstr(&asserted), expected);                                        \
    } while (0)

/* A small seeded generator (splitmix64), so that property tests repeat exactly. */
static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    uint64_t bits = *seed += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (bits ^ bits >> 31) % bound;
}
