/* The part of a thread's stack that was copied with a sample. */
#pragma once

#include "base/cursor.h"

typedef struct StackPiece {
    uint64_t address;
    Bytes bytes;
} StackPiece;

typedef struct StackCopy {
    const StackPiece *pieces;
    uint32_t count;
    bool is_cut_at_limit; /* it ends because no more could be carried, and not at an absent page */
    bool lacked_room;     /* or because sear had fallen behind */
} StackCopy;

typedef struct StackReader {
    const StackCopy *copy;
    uint64_t signature_bits; /* to be cleared from return addresses */
    StackPiece current;
    uint64_t missed_address; /* of the last read that failed */
} StackReader;

static inline bool stack_piece_holds(const StackPiece *piece, uint64_t address, size_t size)
{
    return piece->bytes.size >= size && address - piece->address <= piece->bytes.size - size;
}

/* Null if the copy lacks those bytes. */
static inline const uint8_t *stack_find(StackReader *reader, uint64_t address, size_t size)
{
    for (uint32_t next = 0; !stack_piece_holds(&reader->current, address, size); next++) {
        if (next == reader->copy->count) {
            reader->missed_address = address;
            return nullptr;
        }
        reader->current = reader->copy->pieces[next];
    }
    return reader->current.bytes.data + (address - reader->current.address);
}

/* `size` is at most 8. */
static inline bool stack_read(StackReader *reader, uint64_t address, size_t size, uint64_t *value)
{
    const uint8_t *source = stack_find(reader, address, size);
    if (!source)
        return false;
    *value = 0;
    if (size == sizeof *value)
        memcpy(value, source, sizeof *value); /* A constant size makes this one load. */
    else
        memcpy(value, source, size);
    return true;
}
