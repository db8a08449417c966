/* A hash map from a 64-bit key to a non-zero number or a pointer. A zeroed map is empty. */
#pragma once

#include "base/hash_seed.h"
#include "base/memory.h"

typedef struct MapEntry {
    uint64_t key;
    union {
        uint64_t number; /* 0 marks a free entry */
        void *pointer;
    };
} MapEntry;

typedef struct Map {
    MapEntry *entries;
    size_t count, capacity;
} Map;

static inline size_t map_home(const Map *map, uint64_t key)
{
    unsigned __int128 mixed = (unsigned __int128)(key ^ hash_seed) * 0x9e3779b97f4a7c15;
    return ((uint64_t)(mixed >> 64) ^ (uint64_t)mixed >> 32) & (map->capacity - 1);
}

/* The key's entry, or the free one where it would go. The map has some capacity. */
static inline MapEntry *map_probe(const Map *map, uint64_t key)
{
    size_t at = map_home(map, key);
    while (map->entries[at].number && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

/* A missing key gives 0 or null. */
static inline uint64_t map_get(const Map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->number : 0;
}

static inline void *map_get_pointer(const Map *map, uint64_t key)
{
    return map->count ? map_probe(map, key)->pointer : nullptr;
}

static inline uint64_t map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

void map_put(Map *map, uint64_t key, uint64_t number);

static inline void map_put_pointer(Map *map, uint64_t key, const void *pointer)
{
    map_put(map, key, (uintptr_t)pointer);
}

void map_remove(Map *map, uint64_t key);
void map_deinit(Map *map);

#define map_each(entry, map)                                                                       \
    for (MapEntry *entry = (map)->entries; entry && entry < (map)->entries + (map)->capacity;      \
         entry++)                                                                                  \
        if (entry->number)
