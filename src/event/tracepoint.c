#include "event/tracepoint.h"

#include "base/buffer.h"

#include <ctype.h>

enum { FIRST_ARGUMENT_OFFSET = 16, LONGEST_HEX_ARRAY = 64, MOST_FIELDS = 1024 };

struct Tracepoint {
    TracepointFields fields;
    Arena text;
    bool is_system_call;
};

static char *trimmed(char *text)
{
    for (char *end = strchr(text, '\0'); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text + strspn(text, " \t");
}

/* As in "field:char comm[16]; offset:8; size:16; signed:0;". Old kernels leave out the last. */
static void add_field(Tracepoint *tracepoint, const char *line)
{
    TracepointField field = {};
    unsigned is_signed = 0;
    char declaration[1024];
    if (sscanf(line, " field:%1023[^;]; offset:%9u; size:%9u; signed:%1u", declaration,
               &field.offset, &field.size, &is_signed) < 3)
        return;
    char *type = trimmed(declaration), *brackets = strchr(type, '[');
    char *end = brackets && string_ends_with(type, "]") ? brackets : strchr(type, '\0');
    char *name = end;
    while (name > type && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    field.name = arena_string(&tracepoint->text, name, (size_t)(end - name));
    if (!*field.name || string_starts_with(field.name, "common_"))
        return;
    *name = '\0';
    AUTO_FREE char *whole_type = string_format("%s%s", trimmed(type), end);
    field.type = arena_string(&tracepoint->text, whole_type, strlen(whole_type));
    field.is_signed = is_signed;
    field.is_relative = string_starts_with(field.type, "__rel_loc");
    field.is_dynamic = field.is_relative || string_starts_with(field.type, "__data_loc");
    vector_push(&tracepoint->fields, field);
}

/* A recording can hold any text here, and libtraceevent crashes on malformed formats. */
Tracepoint *tracepoint_create(const char *format)
{
    Tracepoint *tracepoint = NEW(Tracepoint);
    tracepoint->is_system_call = string_starts_with(format, "name: sys_enter_");
    AUTO_FREE char *copy = string_copy(format);
    for (char *rest = copy, *line;
         (line = strsep(&rest, "\n")) && tracepoint->fields.count < MOST_FIELDS;)
        add_field(tracepoint, line);
    return tracepoint;
}

void tracepoint_destroy(Tracepoint *tracepoint)
{
    if (!tracepoint)
        return;
    vector_free(&tracepoint->fields);
    arena_deinit(&tracepoint->text);
    free(tracepoint);
}

const TracepointFields *tracepoint_fields(const Tracepoint *tracepoint)
{
    return &tracepoint->fields;
}

/* By name, since the type alone would also take in the buffers that are read and written. */
static bool is_path(const Tracepoint *tracepoint, const TracepointField *field)
{
    return tracepoint->is_system_call && strstr(field->type, "char *") &&
           field->offset >= FIRST_ARGUMENT_OFFSET &&
           (string_ends_with(field->name, "name") || string_ends_with(field->name, "path") ||
            string_ends_with(field->name, "file") || string_ends_with(field->name, "_root"));
}

/* On newer kernels, the text of a path comes along in a field of its own. */
static const TracepointField *text_of(const Tracepoint *tracepoint, const TracepointField *pointer)
{
    AUTO_FREE char *name = string_format("__%s_val", pointer->name);
    vector_each(field, &tracepoint->fields)
        if (string_equals(field->name, name))
            return field;
    return nullptr;
}

unsigned tracepoint_path_arguments(const Tracepoint *tracepoint)
{
    unsigned arguments = 0;
    vector_each(field, &tracepoint->fields)
        if (is_path(tracepoint, field) && !text_of(tracepoint, field))
            arguments |= 1U << ((field->offset - FIRST_ARGUMENT_OFFSET) / 8 & 7);
    return arguments;
}

static Bytes contents_of(const TracepointField *field, Bytes record)
{
    Bytes own = bytes_slice(record, field->offset, field->size);
    if (!field->is_dynamic)
        return own;
    Cursor place = cursor_over(own);
    uint64_t offset = cursor_u16(&place);
    if (field->is_relative)
        offset += field->offset + own.size;
    return bytes_slice(record, offset, cursor_u16(&place));
}

static const char *as_text(Bytes bytes, Arena *texts)
{
    const char *start = bytes.size ? (const char *)bytes.data : "";
    return arena_string(texts, start, strnlen(start, bytes.size));
}

static const char *as_hex(Bytes bytes, Arena *texts)
{
    AUTO_VECTOR Buffer hex = {};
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
    return nullptr;
}

static FieldValue decode_field(const Tracepoint *tracepoint, const TracepointField *field,
                               const SampleEvent *sample, Arena *texts)
{
    Bytes bytes = contents_of(field, sample->raw);
    bool is_array = strchr(field->type, '[');
    if (is_array || field->is_dynamic || !bytes.size || bytes.size > 8) {
        bool is_text = is_array && strstr(field->type, "char");
        return (FieldValue){field->name, VALUE_TEXT, 0, (is_text ? as_text : as_hex)(bytes, texts)};
    }
    /* A system call's arguments all take eight bytes, and claim to be unsigned. */
    bool is_int = tracepoint->is_system_call && string_equals(field->type, "int");
    Cursor cursor = cursor_over(bytes);
    if (is_int || field->is_signed)
        return (FieldValue){field->name, VALUE_SIGNED,
                            (uint64_t)cursor_signed(&cursor, is_int ? 4 : bytes.size), nullptr};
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
    return (FieldValue){field->name, strchr(field->type, '*') ? VALUE_ADDRESS : VALUE_UNSIGNED,
                        number, nullptr};
}

void tracepoint_decode(const Tracepoint *tracepoint, const SampleEvent *sample, Arena *texts,
                       FieldValues *values)
{
    vector_each(field, &tracepoint->fields)
        if (!string_starts_with(field->name, "__"))
            vector_push(values, decode_field(tracepoint, field, sample, texts));
}
