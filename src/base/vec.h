/*
 * Growable arrays. A zeroed one is empty. Use VEC_PUSH and VEC_FREE for one on the heap, or
 * VEC_PUSH_IN alone for one in an arena. A push may move the items.
 *
 *     typedef VEC(Rule) Rules;
 *     VEC_PUSH(&rules, rule);
 *     VEC_EACH(each, &rules)
 *         rule_print(each);
 */
#pragma once

#include "base/arena.h"

#define VEC(Type)                                                                                  \
    struct {                                                                                       \
        Type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

typedef VEC(Str) StrVec;

/* Returns `items`, moved to a larger block: in `arena`, or on the heap if that is NULL. */
__attribute__((returns_nonnull)) void *vec_grow(Arena *arena, void *items, size_t *capacity,
                                                size_t item_size);

#define VEC_PUSH_IN(arena, vec, ...)                                                               \
    ({                                                                                             \
        __auto_type pushed_to = (vec);                                                             \
        __typeof__(*pushed_to->items) pushed = __VA_ARGS__;                                        \
        if (!pushed_to->items || pushed_to->count == pushed_to->capacity)                          \
            pushed_to->items =                                                                     \
                vec_grow(arena, pushed_to->items, &pushed_to->capacity, sizeof pushed);            \
        pushed_to->items[pushed_to->count++] = pushed;                                             \
        (void)0;                                                                                   \
    })

#define VEC_PUSH(vec, ...) VEC_PUSH_IN(NULL, vec, __VA_ARGS__)

/* `item` points to each in turn. */
#define VEC_EACH(item, vec)                                                                        \
    for (__auto_type item = (vec)->items; /* NOLINT(bugprone-macro-parentheses) */                 \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define VEC_LAST(vec) ((vec)->items[(vec)->count - 1])

/* Keeps the order of the rest. */
#define VEC_REMOVE(vec, index)                                                                     \
    ({                                                                                             \
        size_t removed = (index);                                                                  \
        (vec)->count--;                                                                            \
        (void)memmove((vec)->items + removed, (vec)->items + removed + 1,                          \
                      ((vec)->count - removed) * sizeof *(vec)->items);                            \
    })

#define VEC_SORT(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) : (void)0)

#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Frees a heap vector when it leaves scope: `items` is its first member. */
#define AUTO_VEC AUTO_FREE
