/* The wire format of protocol buffers. The few messages that sear meets are flat and huge, so they
 * are walked and written in place, and never built as objects. */
#pragma once

#include "base/buffer.h"

typedef struct ProtoField {
    uint64_t tag;
    uint64_t number;
    Bytes bytes;
    bool has_bytes;
} ProtoField;

/* False at the end of the message, or with the cursor failed if it is malformed. */
static inline bool proto_next(Cursor *message, ProtoField *field)
{
    if (!message->left)
        return false;
    uint64_t key = cursor_uleb(message), kind = key & 7;
    *field = (ProtoField){key >> 3, .has_bytes = kind == 2};
    if (kind == 0)
        field->number = cursor_uleb(message);
    else if (kind == 1 || kind == 5)
        field->number = cursor_unsigned(message, kind == 1 ? 8 : 4);
    else if (kind == 2)
        field->bytes = cursor_take(message, cursor_uleb(message));
    else
        cursor_fail(message);
    return !message->failed;
}

/* Fills `numbers` with the message's numeric fields, by tag. */
static inline void proto_numbers(Bytes message, uint64_t *numbers, size_t count)
{
    memset(numbers, 0, count * sizeof *numbers);
    ProtoField field;
    for (Cursor cursor = cursor_over(message); proto_next(&cursor, &field);)
        if (field.tag < count)
            numbers[field.tag] = field.number;
}

static inline void proto_put_number(Buffer *message, uint64_t tag, uint64_t number)
{
    if (!number)
        return;
    buffer_append_uleb(message, tag << 3);
    buffer_append_uleb(message, number);
}

static inline void proto_put_bytes(Buffer *message, uint64_t tag, const void *bytes, size_t size)
{
    buffer_append_uleb(message, tag << 3 | 2);
    buffer_append_uleb(message, size);
    buffer_append(message, bytes, size);
}

/* Empties `part`, ready for the next. */
static inline void proto_put_part(Buffer *message, uint64_t tag, Buffer *part)
{
    proto_put_bytes(message, tag, part->items, part->count);
    part->count = 0;
}
