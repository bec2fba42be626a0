#include "base/arena.h"

#include <stdio.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define WITH_ASAN
#endif
#endif

/* Under AddressSanitizer, only what has been handed out may be touched. */
#if defined(WITH_ASAN) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { ALIGNMENT = 8, FIRST_BLOCK_BYTES = 1000, LARGEST_STEP_BYTES = 1 << 20 };

struct ArenaBlock {
    ArenaBlock *older;
    size_t size;
    size_t total; /* with those that are older */
    char bytes[];
};

size_t arena_bytes(const Arena *arena)
{
    return arena->block ? arena->block->total : 0;
}

static void use_block(Arena *arena, ArenaBlock *block)
{
    *arena = (Arena){.block = block, .next = block->bytes, .room = block->size};
    ASAN_POISON_MEMORY_REGION(block->bytes, block->size);
}

static void add_block(Arena *arena, size_t least_bytes)
{
    size_t size =
        arena->block ? MIN(arena->block->size * 2, LARGEST_STEP_BYTES) : FIRST_BLOCK_BYTES;
    size = MAX(size, least_bytes);
    ArenaBlock *block = xmalloc(sizeof *block + size);
    block->older = arena->block;
    block->size = size;
    block->total = arena_bytes(arena) + size;
    use_block(arena, block);
}

void *arena_alloc(Arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX / 2)
        out_of_memory();
    size_t padded = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (padded > arena->room || !arena->next)
        add_block(arena, padded);

    char *start = arena->next;
    arena->next += padded;
    arena->room -= padded;
    ASAN_UNPOISON_MEMORY_REGION(start, size);
    return start;
}

void *arena_calloc(Arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        out_of_memory();
    return memset(arena_alloc(arena, total), 0, total);
}

void *arena_copy(Arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_alloc(arena, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_cstr(Arena *arena, Str text)
{
    char *copy = arena_alloc(arena, text.len + 1);
    if (text.len)
        memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    return copy;
}

Str arena_str(Arena *arena, Str text)
{
    return (Str){arena_cstr(arena, text), text.len};
}

Str arena_take(Arena *arena, char *heap, size_t length)
{
    if (length < LARGEST_STEP_BYTES) {
        Str copy = arena_str(arena, (Str){heap, length});
        free(heap);
        return copy;
    }
    ArenaBlock *block = xrealloc(heap, sizeof *block + length + 1, 1);
    memmove(block->bytes, block, length);
    block->bytes[length] = '\0';
    block->older = arena->block;
    block->size = length + 1;
    block->total = arena_bytes(arena) + block->size;
    *arena = (Arena){.block = block};
    return (Str){block->bytes, length};
}

char *arena_vprintf(Arena *arena, const char *format, va_list arguments)
{
    char *text;
    int length = vasprintf(&text, format, arguments);
    if (length < 0)
        out_of_memory();
    char *copy = arena_cstr(arena, (Str){text, (size_t)length});
    free(text);
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

static void free_blocks(ArenaBlock *block)
{
    while (block) {
        ArenaBlock *older = block->older;
        free(block);
        block = older;
    }
}

void arena_reset(Arena *arena)
{
    if (!arena->block)
        return;
    free_blocks(arena->block->older);
    arena->block->older = NULL;
    arena->block->total = arena->block->size;
    use_block(arena, arena->block);
}

void arena_free(Arena *arena)
{
    free_blocks(arena->block);
    *arena = (Arena){0};
}
