/* Bytes being written: the counterpart of the cursor. A zeroed buffer is empty. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

typedef VECTOR(uint8_t) Buffer;

static inline Bytes buffer_bytes(const Buffer *buffer)
{
    return (Bytes){buffer->items, buffer->count};
}

static inline void buffer_append(Buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(vector_reserve(buffer, size), data, size);
    buffer->count += size;
}

static inline void buffer_append_string(Buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_strings(Buffer *buffer, const char *const *texts)
{
    for (; *texts; texts++)
        buffer_append_string(buffer, *texts);
}

/* It is one expression, so that a string in a returned structure lasts until it has been copied. */
#define BUFFER_PUT(buffer, ...)                                                                    \
    buffer_append_strings(buffer, (const char *const[]){__VA_ARGS__, nullptr})

static inline void buffer_append_uleb(Buffer *buffer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        vector_push(buffer, (uint8_t)(value | 0x80));
    vector_push(buffer, (uint8_t)value);
}

static inline void buffer_append_decimal(Buffer *buffer, uint64_t value)
{
    if (value >= 10)
        buffer_append_decimal(buffer, value / 10);
    vector_push(buffer, (uint8_t)('0' + value % 10));
}

PRINTF_LIKE(2) void buffer_format(Buffer *buffer, const char *format, ...);

/* The contents as a string, valid until the buffer changes. */
static inline char *buffer_string(Buffer *buffer)
{
    *vector_reserve(buffer, 1) = 0;
    return (char *)buffer->items;
}

/* Two digits for each byte, as a new string; and back, as far as there are such pairs. */
char *hex_text(Bytes bytes);
Buffer hex_parse(const char *text);
