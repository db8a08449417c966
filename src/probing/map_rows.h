/* The contents of a script's maps: what the kernel holds, with what was sent to sear because it had
 * no room there or has tickets in its key. */
#pragma once

#include "base/intern.h"
#include "probing/frames.h"
#include "probing/loader.h"

/* Keys and values as lang/script.h lays them out, with one value for all CPUs. */
typedef struct MapRows {
    const ScriptMap *map;
    Buffer keys, values;
    VECTOR(bool) is_present;
    InternIndex index;
} MapRows;

void map_rows_deinit(MapRows *table);

static inline const uint8_t *map_rows_key(const MapRows *table, size_t row)
{
    return table->keys.items + row * table->map->key_size;
}

static inline const uint8_t *map_rows_value(const MapRows *table, size_t row)
{
    return table->values.items + row * table->map->value_size;
}

typedef struct MapState {
    MapRows own;
    uint64_t refused;  /* updates that sear had no room for either */
    uint64_t baseline; /* of a counter: its value when it was last cleared */
} MapState;

typedef struct MapStore {
    const Loader *loader;
    Frames *frames;
    MapState *states;
    size_t cpu_count;
} MapStore;

void map_store_init(MapStore *store, const Loader *loader, Frames *frames);
void map_store_deinit(MapStore *store);

static inline MapState *map_store_state(const MapStore *store, const ScriptMap *map)
{
    return &store->states[map->id - FIRST_SCRIPT_MAP];
}

/* For ACTION_SET, ACTION_ADD and ACTION_DELETE. */
void map_store_update(MapStore *store, const Action *action, uint8_t *payload);

/* A new table of all that it holds. If it `clears` too, no update falls between the two. */
MapRows map_store_read(MapStore *store, const ScriptMap *map, bool clears);
void map_store_clear(MapStore *store, const ScriptMap *map);
void map_store_zero(MapStore *store, const ScriptMap *map);
