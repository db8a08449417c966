#include "base/arena.h"

enum { SMALLEST_BLOCK = 4096, LARGEST_USUAL_BLOCK = 1 << 20 };

typedef struct ArenaBlock {
    struct ArenaBlock *next;
    size_t size;
    uint8_t bytes[];
} ArenaBlock;

static void advance(Arena *arena, size_t needed)
{
    ArenaBlock **link = arena->current ? &arena->current->next : &arena->first;
    if (!*link || (*link)->size < needed) {
        size_t usual = arena->current ? arena->current->size * 2 : SMALLEST_BLOCK;
        size_t size = MAX(needed, MIN(usual, LARGEST_USUAL_BLOCK));
        ArenaBlock *block = allocated(malloc(sizeof *block + size));
        *block = (ArenaBlock){.next = *link, .size = size};
        *link = block;
        arena->size += size;
    }
    arena->current = *link;
    arena->used_in_block = 0;
}

void *arena_allocate(Arena *arena, size_t size)
{
    size = roundup(size, 8);
    if (!arena->current || arena->current->size - arena->used_in_block < size)
        advance(arena, size);
    void *memory = arena->current->bytes + arena->used_in_block;
    arena->used_in_block += size;
    return memory;
}

void *arena_copy(Arena *arena, const void *source, size_t size)
{
    return size ? memcpy(arena_allocate(arena, size), source, size) : nullptr;
}

char *arena_string(Arena *arena, const char *text, size_t length)
{
    char *copy = memcpy(arena_allocate(arena, length + 1), text, length);
    copy[length] = '\0';
    return copy;
}

void arena_reset(Arena *arena)
{
    arena->current = nullptr;
}

void arena_deinit(Arena *arena)
{
    for (ArenaBlock *block = arena->first, *next; block; block = next) {
        next = block->next;
        free(block);
    }
    *arena = (Arena){};
}
