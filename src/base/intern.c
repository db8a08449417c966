#include "base/intern.h"

enum { SMALL_CAPACITY = 1 << 15 }; /* Below it, rehashing costs more than the spare room. */

static void place(InternIndex *index, InternSlot slot)
{
    size_t mask = index->capacity - 1, at = slot.hash & mask;
    while (index->slots[at].position)
        at = (at + 1) & mask;
    index->slots[at] = slot;
}

void intern_index_add(InternIndex *index, uint32_t hash)
{
    if (index->count * 3 >= index->capacity * 2) {
        InternIndex old = *index;
        index->capacity = MAX(old.capacity * (old.capacity < SMALL_CAPACITY ? 4 : 2), 16);
        index->slots = NEW_ARRAY(InternSlot, index->capacity);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].position)
                place(index, old.slots[i]);
        free(old.slots);
    }
    place(index, (InternSlot){hash, (uint32_t)++index->count});
}

void intern_index_clear(InternIndex *index)
{
    if (index->count)
        memset(index->slots, 0, index->capacity * sizeof *index->slots);
    index->count = 0;
}

StringId string_pool_intern(StringPool *pool, const char *text)
{
    size_t length = strlen(text);
    uint32_t hash = intern_hash(text, length);
    intern_candidates(slot, &pool->index, hash) {
        if (string_equals(pool->items[slot->position - 1], text))
            return slot->position - 1;
    }
    intern_index_add(&pool->index, hash);
    vector_push(pool, arena_string(&pool->text, text, length));
    return (StringId)pool->count - 1;
}

void string_pool_deinit(StringPool *pool)
{
    interned_free(pool);
    arena_deinit(&pool->text);
}
