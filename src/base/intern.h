/* Tables that hold each distinct value once and name it by a 32-bit index.
 *
 * Records are compared as bytes, so a record type must have no padding. A table is also a vector:
 * records known to be new can be pushed without hashing, and are indexed at the next lookup. */
#pragma once

#include "base/arena.h"
#include "base/hash_seed.h"
#include "base/vector.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct InternSlot {
    uint32_t hash;
    uint32_t position; /* the item's index plus one; 0 marks a free slot */
} InternSlot;

typedef struct InternIndex {
    InternSlot *slots;
    size_t count, capacity;
} InternIndex;

static inline uint32_t intern_hash(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits_withSeed(bytes, size, hash_seed);
}

/* Indexes the next item. */
void intern_index_add(InternIndex *index, uint32_t hash);
void intern_index_clear(InternIndex *index);

#define intern_candidates(slot, index, wanted)                                                     \
    for (const InternSlot *slot =                                                                  \
             (index)->count ? &(index)->slots[(wanted) & ((index)->capacity - 1)] : nullptr;       \
         slot && slot->position;                                                                   \
         slot = &(index)->slots[(size_t)(slot + 1 - (index)->slots) & ((index)->capacity - 1)])    \
        if (slot->hash == (wanted))

/* The index of the record equal to `record`; `count` if there is none, and then it must be pushed.
 */
static inline __attribute__((always_inline)) uint32_t intern_place(InternIndex *index,
                                                                   const void *items, size_t count,
                                                                   const void *record, size_t size)
{
    const char *records = items;
    while (index->count < count)
        intern_index_add(index, intern_hash(records + index->count * size, size));
    uint32_t hash = intern_hash(record, size);
    intern_candidates(slot, index, hash) {
        if (memcmp(records + (slot->position - 1) * size, record, size) == 0)
            return slot->position - 1;
    }
    intern_index_add(index, hash);
    return (uint32_t)count;
}

#define INTERNED(type)                                                                             \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
        InternIndex index;                                                                         \
    }

#define intern(table, ...)                                                                         \
    ({                                                                                             \
        typeof(*(table)->items) record_ = __VA_ARGS__;                                             \
        uint32_t id_ = intern_place(&(table)->index, (table)->items, (table)->count, &record_,     \
                                    sizeof record_);                                               \
        if (id_ == (table)->count)                                                                 \
            vector_push(table, record_);                                                           \
        id_;                                                                                       \
    })

#define interned_free(table)                                                                       \
    do {                                                                                           \
        vector_free(table);                                                                        \
        free((table)->index.slots);                                                                \
        (table)->index = (InternIndex){};                                                          \
    } while (0)

typedef uint32_t StringId;

/* A zeroed pool is empty. The strings stay in place for as long as the pool lives. */
typedef struct StringPool {
    const char **items;
    size_t count, capacity;
    InternIndex index;
    Arena text;
} StringPool;

StringId string_pool_intern(StringPool *pool, const char *text);
void string_pool_deinit(StringPool *pool);
