#include "base/vec.h"

enum { FIRST_CAPACITY = 4 };

void *vec_grow(Arena *arena, void *items, size_t *capacity, size_t item_size)
{
    size_t old_capacity = *capacity;
    *capacity = MAX(old_capacity * 2, FIRST_CAPACITY);
    if (!arena)
        return xrealloc(items, *capacity, item_size);

    void *moved = arena_alloc(arena, *capacity * item_size);
    return items ? memcpy(moved, items, old_capacity * item_size) : moved;
}
