#include "base/map.h"

static void grow(Map *map)
{
    Map larger = {.count = map->count, .capacity = MAX(map->capacity * 2, 8)};
    larger.entries = NEW_ARRAY(MapEntry, larger.capacity);
    map_each(entry, map)
        *map_probe(&larger, entry->key) = *entry;
    free(map->entries);
    *map = larger;
}

void map_put(Map *map, uint64_t key, uint64_t number)
{
    if (map->count * 3 >= map->capacity * 2)
        grow(map);
    MapEntry *entry = map_probe(map, key);
    map->count += !entry->number;
    *entry = (MapEntry){.key = key, .number = number};
}

void map_remove(Map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    /* Later entries of the run move back, so that no probe stops early at the hole. */
    size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->entries);
    for (size_t at = (hole + 1) & mask; map->entries[at].number; at = (at + 1) & mask) {
        if (((at - map_home(map, map->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            map->entries[hole] = map->entries[at];
            hole = at;
        }
    }
    map->entries[hole].number = 0;
    map->count--;
}

void map_deinit(Map *map)
{
    free(map->entries);
    *map = (Map){};
}
