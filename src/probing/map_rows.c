#include "probing/map_rows.h"

#include "kernel/bpf_object.h"
#include "probing/values.h"

#include <errno.h>

enum {
    LARGEST_OWN_TABLE = 256 << 20,
    ROW_OVERHEAD = 24,
    BATCH_SIZE = 256 << 10,
    FEWEST_IN_BATCH = 64
};

void map_rows_deinit(MapRows *table)
{
    vector_free(&table->keys);
    vector_free(&table->values);
    vector_free(&table->is_present);
    free(table->index.slots);
    table->index = (InternIndex){};
}

static void merge(const ScriptMap *map, uint8_t *into, const uint8_t *value)
{
    for (uint32_t at = 0; at < map->value_size; at += WORD) {
        uint64_t ours = word_at(into + at), theirs = word_at(value + at);
        uint64_t merged = extreme_mask(map->aggregate) ? MAX(ours, theirs) : ours + theirs;
        memcpy(into + at, &merged, WORD);
    }
}

static size_t row_for(MapRows *table, const uint8_t *key)
{
    const ScriptMap *map = table->map;
    size_t count = table->is_present.count;
    size_t row = intern_place(&table->index, table->keys.items, count, key, map->key_size);
    if (row == count) {
        buffer_append(&table->keys, key, map->key_size);
        vector_cover(&table->values, (row + 1) * map->value_size - 1);
        vector_push(&table->is_present, false);
    }
    return row;
}

static bool map_rows_has(const MapRows *table, const uint8_t *key)
{
    uint32_t hash = intern_hash(key, table->map->key_size);
    intern_candidates(slot, &table->index, hash) {
        if (memcmp(map_rows_key(table, slot->position - 1), key, table->map->key_size) == 0)
            return true;
    }
    return false;
}

static void put(MapRows *table, const uint8_t *key, const uint8_t *value, bool adds)
{
    size_t row = row_for(table, key);
    uint8_t *place = table->values.items + row * table->map->value_size;
    if (adds && table->is_present.items[row])
        merge(table->map, place, value);
    else
        memcpy(place, value, table->map->value_size);
    table->is_present.items[row] = true;
}

void map_store_init(MapStore *store, const Loader *loader, Frames *frames)
{
    const Script *script = loader->script;
    *store = (MapStore){loader, frames, NEW_ARRAY(MapState, script->maps.count),
                        script->world->cpu_count};
    vector_each(map, &script->maps)
        map_store_state(store, *map)->own.map = *map;
}

void map_store_deinit(MapStore *store)
{
    if (!store->states)
        return;
    vector_each(map, &store->loader->script->maps)
        map_rows_deinit(&map_store_state(store, *map)->own);
    free(store->states);
}

typedef uint64_t Rewriter(Frames *frames, const Type *type, uint64_t word);

static void rewrite(Frames *frames, const Type *type, uint8_t *data, Rewriter *rewriter)
{
    if (type_is_word(type)) {
        uint64_t word = rewriter(frames, type, word_at(data));
        memcpy(data, &word, WORD);
    }
    list_each(member, type->kind == TYPE_TUPLE ? type->fields : nullptr)
        rewrite(frames, member->type, data + member->offset, rewriter);
}

static uint64_t exchange_ticket(Frames *frames, const Type *type, uint64_t word)
{
    return type_holds_ticket(type) ? user_stacks_identify(frames->user, word, type->count) : word;
}

static uint64_t unify_symbol(Frames *frames, const Type *type, uint64_t word)
{
    return type->kind == TYPE_KERNEL_SYMBOL || type->kind == TYPE_USER_SYMBOL
               ? frames_unify_symbol(frames, type, word)
               : word;
}

static int descriptor_of(const MapStore *store, const ScriptMap *map)
{
    return store->loader->maps.items[map->id];
}

static size_t copies_of(const MapStore *store, const ScriptMap *map)
{
    return map->storage == STORAGE_SHARED ? 1 : store->cpu_count;
}

typedef void EntryVisitor(MapStore *store, const ScriptMap *map, uint8_t *key, uint8_t *values,
                          void *context);

static void visit_kernel_entries(MapStore *store, const ScriptMap *map, bool clears,
                                 EntryVisitor *visit, void *context)
{
    size_t values_size = map->value_size * copies_of(store, map);
    uint32_t room = (uint32_t)MIN(MAX(BATCH_SIZE / (map->key_size + values_size), FEWEST_IN_BATCH),
                                  map->most_keys);
    AUTO_FREE uint8_t *keys = NEW_ARRAY(uint8_t, room * map->key_size),
                      *values = NEW_ARRAY(uint8_t, room *values_size);
    uint32_t position;
    for (bool is_first = true, has_more = map->storage != STORAGE_USER_SPACE; has_more;
         is_first = false) {
        uint32_t count = room;
        int failure = (clears ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch)(
            descriptor_of(store, map), is_first ? nullptr : &position, &position, keys, values,
            &count, nullptr);
        has_more = !failure;
        count = !failure || errno == ENOENT ? count : 0;
        for (uint32_t i = 0; i < count; i++)
            visit(store, map, keys + i * map->key_size, values + i * values_size, context);
    }
}

static void delete_if_same(MapStore *store, const ScriptMap *map, uint8_t *key, uint8_t *,
                           void *wanted)
{
    if (memcmp(key, wanted, map->key->size) == 0)
        bpf_map_delete_elem(descriptor_of(store, map), key);
}

static void delete_key(MapStore *store, const ScriptMap *map, uint8_t *key)
{
    MapRows *own = &map_store_state(store, map)->own;
    visit_kernel_entries(store, map, false, delete_if_same, key);
    if (!map_is_histogram(map) && map_rows_has(own, key)) {
        size_t row = row_for(own, key);
        own->is_present.items[row] = false;
    }
    for (size_t row = 0; map_is_histogram(map) && row < own->is_present.count; row++)
        own->is_present.items[row] &= memcmp(map_rows_key(own, row), key, map->key->size) != 0;
}

void map_store_update(MapStore *store, const Action *action, uint8_t *payload)
{
    const ScriptMap *map = action->map;
    MapState *state = map_store_state(store, map);
    rewrite(store->frames, map->key, payload, exchange_ticket);
    if (action->kind == ACTION_DELETE) {
        delete_key(store, map, payload);
        return;
    }
    size_t count = state->own.is_present.count;
    if (count * (map->key_size + map->value_size + ROW_OVERHEAD) < LARGEST_OWN_TABLE ||
        map_rows_has(&state->own, payload))
        put(&state->own, payload, payload + map->key_size, action->kind == ACTION_ADD);
    else
        state->refused++;
}

static void take_entry(MapStore *store, const ScriptMap *map, uint8_t *key, uint8_t *values,
                       void *table)
{
    rewrite(store->frames, map->key, key, unify_symbol);
    for (size_t copy = 0; copy < copies_of(store, map); copy++)
        put(table, key, values + copy * map->value_size, map->is_added_to);
}

/* It is cleared by remembering its value, so that no count is lost to a write from here. */
static void read_counter(MapStore *store, const ScriptMap *map, bool clears, MapRows *table)
{
    MapState *state = map_store_state(store, map);
    AUTO_FREE uint64_t *counts = NEW_ARRAY(uint64_t, store->cpu_count);
    bpf_map_lookup_elem(descriptor_of(store, map), &(uint32_t){}, counts);
    uint64_t total = -state->baseline;
    for (size_t cpu = 0; cpu < store->cpu_count; cpu++)
        total += counts[cpu];
    put(table, (const uint8_t *)&(uint64_t){}, (const uint8_t *)&total, false);
    state->baseline += clears ? total : 0;
}

MapRows map_store_read(MapStore *store, const ScriptMap *map, bool clears)
{
    MapRows table = {.map = map}, *own = &map_store_state(store, map)->own;
    AUTO_FREE uint8_t *key = NEW_ARRAY(uint8_t, map->key_size);
    for (size_t row = 0; row < own->is_present.count; row++) {
        rewrite(store->frames, map->key, memcpy(key, map_rows_key(own, row), map->key_size),
                unify_symbol);
        if (own->is_present.items[row])
            put(&table, key, map_rows_value(own, row), map->is_added_to);
    }
    if (map->storage == STORAGE_COUNTER)
        read_counter(store, map, clears, &table);
    else
        visit_kernel_entries(store, map, clears, take_entry, &table);
    if (clears)
        map_rows_deinit(own);
    return table;
}

void map_store_clear(MapStore *store, const ScriptMap *map)
{
    MapRows rows = map_store_read(store, map, true);
    map_rows_deinit(&rows);
}

static void zero_entry(MapStore *store, const ScriptMap *map, uint8_t *key, uint8_t *values, void *)
{
    memset(values, 0, map->value_size * copies_of(store, map));
    bpf_map_update_elem(descriptor_of(store, map), key, values, BPF_EXIST);
}

void map_store_zero(MapStore *store, const ScriptMap *map)
{
    if (map->storage == STORAGE_COUNTER) {
        map_store_clear(store, map);
        return;
    }
    visit_kernel_entries(store, map, false, zero_entry, nullptr);
    vector_each(byte, &map_store_state(store, map)->own.values)
        *byte = 0;
}
