#include "event/tracepoint.h"

#include "base/buffer.h"

#include <event-parse.h>

enum { FIRST_ARGUMENT_OFFSET = 16, LONGEST_HEX_ARRAY = 64 };

struct Tracepoint {
    struct tep_handle *parser;
    struct tep_event *event;
    bool is_system_call;
};

Tracepoint *tracepoint_create(const char *format)
{
    tep_set_loglevel(TEP_LOG_NONE);
    Tracepoint *tracepoint = NEW(Tracepoint);
    tracepoint->parser = allocated(tep_alloc());
    tep_set_long_size(tracepoint->parser, sizeof(long));
    /* It keeps the fields even when it cannot follow the C code that would print them. */
    tep_parse_format(tracepoint->parser, &tracepoint->event, format, strlen(format), "");
    if (!tracepoint->event) {
        tracepoint_destroy(tracepoint);
        return NULL;
    }
    tracepoint->is_system_call = string_starts_with(tracepoint->event->name, "sys_enter_");
    return tracepoint;
}

void tracepoint_destroy(Tracepoint *tracepoint)
{
    if (tracepoint)
        tep_free(tracepoint->parser);
    free(tracepoint);
}

const struct tep_format_field *tracepoint_fields(const Tracepoint *tracepoint)
{
    return tracepoint->event->format.fields;
}

/* By name, since the type alone would also take in the buffers that are read and written. */
static bool is_path(const Tracepoint *tracepoint, const struct tep_format_field *field)
{
    return tracepoint->is_system_call && strstr(field->type, "char *") &&
           field->offset >= FIRST_ARGUMENT_OFFSET &&
           (string_ends_with(field->name, "name") || string_ends_with(field->name, "path") ||
            string_ends_with(field->name, "file") || string_ends_with(field->name, "_root"));
}

/* On newer kernels, the text of a path comes along in a field of its own. */
static const struct tep_format_field *text_of(const Tracepoint *tracepoint,
                                              const struct tep_format_field *pointer)
{
    AUTO_FREE char *name = string_format("__%s_val", pointer->name);
    return tep_find_field(tracepoint->event, name);
}

unsigned tracepoint_path_arguments(const Tracepoint *tracepoint)
{
    unsigned arguments = 0;
    for (const struct tep_format_field *field = tracepoint->event->format.fields; field;
         field = field->next)
        if (is_path(tracepoint, field) && !text_of(tracepoint, field))
            arguments |= 1U << ((field->offset - FIRST_ARGUMENT_OFFSET) / 8 & 7);
    return arguments;
}

static Bytes contents_of(const struct tep_format_field *field, Bytes record)
{
    Bytes own = bytes_slice(record, (unsigned)field->offset, (unsigned)field->size);
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
        return own;
    Cursor place = cursor_over(own);
    uint64_t offset = cursor_u16(&place);
    if (field->flags & TEP_FIELD_IS_RELATIVE)
        offset += (unsigned)field->offset + own.size;
    return bytes_slice(record, offset, cursor_u16(&place));
}

static const char *as_text(Bytes bytes, Arena *texts)
{
    const char *start = bytes.size ? (const char *)bytes.data : "";
    return arena_string(texts, start, strnlen(start, bytes.size));
}

static const char *as_hex(Bytes bytes, Arena *texts)
{
    AUTO_VECTOR Buffer hex = {0};
    for (size_t i = 0; i < MIN(bytes.size, LONGEST_HEX_ARRAY); i++)
        buffer_format(&hex, "%02x", bytes.data[i]);
    return as_text(buffer_bytes(&hex), texts);
}

/* Null unless the whole string was copied. */
static const char *string_in(const StackCopy *memory, uint64_t address)
{
    for (const StackPiece *piece = memory->pieces; piece && piece < memory->pieces + memory->count;
         piece++) {
        Cursor cursor = cursor_at(piece->bytes, address - piece->address);
        const char *text = cursor_string(&cursor);
        if (!cursor.failed)
            return text;
    }
    return NULL;
}

static FieldValue decode_field(const Tracepoint *tracepoint, const struct tep_format_field *field,
                               const SampleEvent *sample, Arena *texts)
{
    Bytes bytes = contents_of(field, sample->raw);
    if (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || !bytes.size ||
        bytes.size > 8) {
        bool is_text = field->flags & TEP_FIELD_IS_STRING && strstr(field->type, "char");
        return (FieldValue){field->name, VALUE_TEXT, 0, (is_text ? as_text : as_hex)(bytes, texts)};
    }
    /* A system call's arguments all take eight bytes, and claim to be unsigned. */
    bool is_int = tracepoint->is_system_call && string_equals(field->type, "int");
    Cursor cursor = cursor_over(bytes);
    if (is_int || field->flags & TEP_FIELD_IS_SIGNED)
        return (FieldValue){field->name, VALUE_SIGNED,
                            (uint64_t)cursor_signed(&cursor, is_int ? 4 : bytes.size), NULL};
    uint64_t number = cursor_unsigned(&cursor, bytes.size);
    if (is_path(tracepoint, field)) {
        /* The kernel's own copy comes second: it is cut short, and has dots for odd bytes. */
        const char *path = string_in(&sample->stack, number);
        if (!path && text_of(tracepoint, field))
            path = as_text(contents_of(text_of(tracepoint, field), sample->raw), texts);
        if (path && *path)
            return (FieldValue){field->name, VALUE_TEXT, 0,
                                arena_string(texts, path, strlen(path))};
    }
    return (FieldValue){field->name,
                        field->flags & TEP_FIELD_IS_POINTER ? VALUE_ADDRESS : VALUE_UNSIGNED,
                        number, NULL};
}

void tracepoint_decode(const Tracepoint *tracepoint, const SampleEvent *sample, Arena *texts,
                       FieldValues *values)
{
    for (const struct tep_format_field *field = tracepoint->event->format.fields; field;
         field = field->next)
        if (!string_starts_with(field->name, "__"))
            vector_push(values, decode_field(tracepoint, field, sample, texts));
}
