/* What each target defines, and what it may use. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Gives one input to a parser. `arena` is freed afterwards. */
void fuzz(Arena *arena, Str input);

/* Crashes, which is how a fuzzer is told of a wrong result. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *condition, const char *file, int line);

/* A new descriptor from which `bytes` can be read. */
int fuzz_descriptor(Str bytes);

/*
 * An input may name any path, so file_read opens nothing in these programs. The main file holds
 * what comes before the input's first form feed, and every other file holds what follows it.
 */
#define FUZZ_MAIN_PATH "main"
Str fuzz_main_file(void);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
