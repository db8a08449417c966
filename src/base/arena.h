/* Many allocations with one lifetime. They never move. A zeroed arena is empty. */
#pragma once

#include "base/memory.h"

typedef struct Arena {
    struct ArenaBlock *first, *current;
    size_t used_in_block;
    size_t size; /* of all its blocks */
} Arena;

/* Aligned to 8 bytes and not zeroed. */
void *arena_allocate(Arena *arena, size_t size);
void *arena_copy(Arena *arena, const void *source, size_t size);
char *arena_string(Arena *arena, const char *text, size_t length);

/* Forgets every allocation but keeps the memory, so that refilling it causes no page fault. */
void arena_reset(Arena *arena);
void arena_deinit(Arena *arena);
