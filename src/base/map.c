/* Open addressing with linear probing, at most three quarters full. */
#include "base/map.h"

enum { FIRST_CAPACITY = 16 };

static uint64_t hash_key(const Map *map, Str key)
{
    return map->ignore_case ? str_hash_nocase(key) : str_hash(key);
}

/* The slot that holds `key`, or the empty one where it belongs. */
static MapEntry *find_slot(const Map *map, Str key, uint64_t hash)
{
    for (size_t at = hash;; at++) {
        MapEntry *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->value)
            return slot;
        if (slot->hash == hash &&
            (str_equal(slot->key, key) || (map->ignore_case && str_equal_nocase(slot->key, key))))
            return slot;
    }
}

static void grow(Map *map)
{
    Map old = *map;
    map->capacity = MAX(old.capacity * 2, FIRST_CAPACITY);
    map->slots = map->arena ? ARENA_ARRAY(map->arena, MapEntry, map->capacity)
                            : xcalloc(map->capacity, sizeof(MapEntry));
    MAP_EACH(entry, &old)
        *find_slot(map, entry->key, entry->hash) = *entry;
    map_free(&old);
}

void *map_get(const Map *map, Str key)
{
    return map->count ? find_slot(map, key, hash_key(map, key))->value : NULL;
}

void map_put(Map *map, Str key, void *value)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    uint64_t hash = hash_key(map, key);
    MapEntry *slot = find_slot(map, key, hash);
    map->count += !slot->value;
    *slot = (MapEntry){.key = key, .value = value, .hash = hash};
}

void *map_remove(Map *map, Str key)
{
    MapEntry *slot = map->count ? find_slot(map, key, hash_key(map, key)) : NULL;
    if (!slot || !slot->value)
        return NULL;
    void *value = slot->value;

    /* Pull back each later entry of the run that the hole would cut off from its home. */
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(slot - map->slots);
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - map->slots[at].hash) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole] = (MapEntry){0};
    map->count--;
    return value;
}

MapEntry *map_next(const Map *map, const MapEntry *previous)
{
    for (size_t at = previous ? (size_t)(previous - map->slots) + 1 : 0; at < map->capacity; at++) {
        if (map->slots[at].value)
            return &map->slots[at];
    }
    return NULL;
}

void map_free(Map *map)
{
    if (!map->arena)
        free(map->slots);
    *map = (Map){.ignore_case = map->ignore_case, .arena = map->arena};
}
