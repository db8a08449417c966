/* The one way to read bytes that came from outside.
 *
 * A read past the end gives zero and marks the cursor as failed, for good. So a parser reads a
 * whole structure and checks once. Numbers are little-endian, like both supported machines. */
#pragma once

#include "base/memory.h"

/* Borrowed bytes. */
typedef struct Bytes {
    const uint8_t *data;
    size_t size;
} Bytes;

/* At most `size` bytes from `offset` on; empty when that is past the end. */
static inline Bytes bytes_slice(Bytes bytes, uint64_t offset, uint64_t size)
{
    if (offset >= bytes.size)
        return (Bytes){};
    return (Bytes){bytes.data + offset, MIN(size, bytes.size - offset)};
}

static inline bool bytes_start_with(Bytes bytes, Bytes prefix)
{
    return prefix.size && bytes.size >= prefix.size &&
           memcmp(bytes.data, prefix.data, prefix.size) == 0;
}

#define BYTES(literal) ((Bytes){(const uint8_t *)(literal), sizeof(literal) - 1})
#define ARRAY_BYTES(array) ((Bytes){array, sizeof(array)})

typedef struct Cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
} Cursor;

static inline Cursor cursor_over(Bytes bytes)
{
    return (Cursor){.at = bytes.data, .left = bytes.size};
}

static inline void cursor_fail(Cursor *cursor)
{
    cursor->left = 0;
    cursor->failed = true;
}

static inline Bytes cursor_take(Cursor *cursor, uint64_t size)
{
    if (size > cursor->left) {
        cursor_fail(cursor);
        return (Bytes){};
    }
    Bytes taken = {cursor->at, size};
    if (size) {
        cursor->at += size;
        cursor->left -= size;
    }
    return taken;
}

static inline Cursor cursor_at(Bytes bytes, uint64_t offset)
{
    Cursor cursor = cursor_over(bytes);
    cursor_take(&cursor, offset);
    return cursor;
}

/* `size` is at most 8. */
static inline uint64_t cursor_unsigned(Cursor *cursor, size_t size)
{
    uint64_t value = 0;
    Bytes bytes = cursor_take(cursor, size);
    if (bytes.size)
        memcpy(&value, bytes.data, size);
    return value;
}

/* `size` is from 1 to 8. */
static inline int64_t cursor_signed(Cursor *cursor, size_t size)
{
    size_t unused_bits = (64 - 8 * size) % 64;
    return (int64_t)(cursor_unsigned(cursor, size) << unused_bits) >> unused_bits;
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    return (uint8_t)cursor_unsigned(cursor, 1);
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
    return (uint16_t)cursor_unsigned(cursor, 2);
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, 4);
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
    return cursor_unsigned(cursor, 8);
}

static inline uint64_t cursor_leb128(Cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && (byte & 0x40) && shift < 57 ? value | ~0ULL << (shift + 7) : value;
    }
    cursor_fail(cursor);
    return 0;
}

#define cursor_uleb(cursor) cursor_leb128(cursor, false)
#define cursor_sleb(cursor) ((int64_t)cursor_leb128(cursor, true))

/* A NUL-terminated string, in place; "" if it is not terminated. */
static inline const char *cursor_string(Cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : nullptr;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_take(cursor, (size_t)(end - cursor->at) + 1).data;
}

static inline const char *bytes_string_at(Bytes table, uint64_t offset)
{
    Cursor cursor = cursor_at(table, offset);
    return cursor_string(&cursor);
}
