/* Sizes and durations as people write and read them. As in HTCondor, 1 KB is 1024 bytes. */
#pragma once

#include "base/str.h"

#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)
#define TIB ((int64_t)1 << 40)

/* For a value of at least 0 and a step above 0. */
static inline int64_t divide_up(int64_t value, int64_t step)
{
    return value / step + (value % step != 0);
}

/*
 * Reads "512", "1.5 GB", "2g" or "4GiB" as a count of `unit_bytes`, rounded up. A bare number is
 * already in that unit. Negative sizes, and those past an exbibyte, are refused.
 */
bool size_parse(Str text, int64_t unit_bytes, int64_t *size);

/* Reads "90", "1.5s", "10 min" or "1h30m", rounded up. A bare number is seconds. At most 10 years.
 */
bool duration_parse(Str text, int64_t *duration_ms);

/* Short text returned by value: printf("%s", size_text(bytes).text). */
typedef struct {
    char text[32];
} ShortText;

/* "640 KB", "512 MB", "1.5 GB". It may be rounded, so it is for reading, not for pasting. */
ShortText size_text(int64_t bytes);

/* "384MB", "4GB": exact, and one word, so it can go into a command or a submit file. */
ShortText size_argument(int64_t size_mib);

/* "0.4 s", "12 s", "3 min 20 s", "2 h 5 min", "3 d 4 h". */
ShortText duration_text(double seconds);
