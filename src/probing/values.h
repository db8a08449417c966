/* Values as text and as JSON, laid out as bpftrace lays them out. */
#pragma once

#include "lang/format_string.h"
#include "probing/frames.h"

typedef enum Manner {
    AS_VALUE,
    AS_KEY,
    AS_WRITTEN, /* it is text from the script, so its control bytes are meant */
    AS_JSON,
} Manner;

static inline uint64_t word_at(const uint8_t *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

void value_append(Frames *frames, Buffer *text, const Type *type, const uint8_t *data,
                  Manner manner);

/* `payload` is the tuple of the values. */
void value_append_formatted(Frames *frames, Buffer *text, const FormatPiece *format,
                            const Type *payload, const uint8_t *data);

/* By strftime, with %f for microseconds. */
void value_append_time(Buffer *text, const char *format, uint64_t boottime_ns);

/* Bytes from a target. Tabs and newlines stay; nothing else that a terminal acts on does. */
void value_append_untrusted(Buffer *text, const void *bytes, size_t size);

/* In quotes. */
void value_append_json_string(Buffer *text, Bytes string);
