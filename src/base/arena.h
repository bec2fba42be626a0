/*
 * An arena hands out memory that is all given back at once. A zeroed Arena is ready for use.
 * Give each arena one lifetime: a config generation, a cluster, a request, one ad of a scan.
 */
#pragma once

#include "base/alloc.h"
#include "base/str.h"

#include <stdarg.h>

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *block; /* the newest; it links to the older ones */
    char *next;
    size_t room;
} Arena;

/* Uninitialised, and aligned for pointers, 64-bit integers and doubles. */
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);
__attribute__((returns_nonnull)) void *arena_calloc(Arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(Arena *arena, const void *bytes, size_t size);

/* Zeroed. */
#define ARENA_NEW(arena, Type) ((Type *)arena_calloc(arena, 1, sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_calloc(arena, count, sizeof(Type)))

/* These copies all end in NUL. */
__attribute__((returns_nonnull)) char *arena_cstr(Arena *arena, Str text);
Str arena_str(Arena *arena, Str text);
__attribute__((returns_nonnull)) char *arena_printf(Arena *arena, const char *format, ...)
    PRINTF_LIKE(2);
__attribute__((returns_nonnull)) char *arena_vprintf(Arena *arena, const char *format,
                                                     va_list arguments) VPRINTF_LIKE(2);

/* As arena_str, and frees `heap`; but a large text is never in memory twice. */
Str arena_take(Arena *arena, char *heap, size_t length);

/* What it has taken from the heap. */
size_t arena_bytes(const Arena *arena);

/* Ends the life of all that was allocated, and keeps the newest block for reuse. */
void arena_reset(Arena *arena);
void arena_free(Arena *arena);

#define AUTO_ARENA __attribute__((cleanup(arena_free)))
