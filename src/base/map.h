/*
 * A hash table from bytes to a pointer. A zeroed Map is empty, and lives on the heap. Keys are
 * borrowed: each must outlive its entry. Values are never NULL.
 */
#pragma once

#include "base/arena.h"

typedef struct {
    Str key;
    void *value; /* NULL in an empty slot */
    uint64_t hash;
} MapEntry;

typedef struct {
    bool ignore_case; /* set these two before the first entry */
    Arena *arena;     /* if set, the table lives there and needs no map_free */
    MapEntry *slots;
    size_t capacity;
    size_t count;
} Map;

/* The bytes of an integer, or of a struct without padding, as a key. */
#define MAP_KEY(lvalue) ((Str){(const char *)&(lvalue), sizeof(lvalue)})

void *map_get(const Map *map, Str key);
void map_put(Map *map, Str key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(Map *map, Str key);

/* The entry after `previous` (NULL for the first), in no useful order; NULL after the last. */
MapEntry *map_next(const Map *map, const MapEntry *previous);

/* The map must not gain or lose entries meanwhile. */
#define MAP_EACH(entry, map)                                                                       \
    for (MapEntry *entry = map_next(map, NULL); /* NOLINT(bugprone-macro-parentheses) */           \
         entry; (entry) = map_next(map, entry))

void map_free(Map *map);

#define AUTO_MAP __attribute__((cleanup(map_free)))
