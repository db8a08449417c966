#include "format/perf_header.h"

#include "base/protobuf.h"
#include "kernel/event_names.h"

#include <inttypes.h>
#include <sys/utsname.h>

enum { MOST_ATTRS = UINT16_MAX };

typedef struct TracepointFormat {
    const char *text, *system;
} TracepointFormat;

const char *const perf_fact_topics[] = {[FEATURE_HOSTNAME] = "host",
                                        [FEATURE_OS_RELEASE] = "kernel",
                                        [FEATURE_VERSION] = "recorder",
                                        [FEATURE_ARCH] = "machine"};

void perf_header_deinit(PerfHeader *header)
{
    perf_layout_deinit(&header->layout);
    string_list_deinit(&header->names);
    map_deinit(&header->formats);
    arena_deinit(&header->memory);
    recorded_files_deinit(&header->files);
}

void perf_header_add_attr(PerfHeader *header, Bytes attr, Bytes ids)
{
    if (header->layout.attrs.count == MOST_ATTRS)
        return;
    struct perf_event_attr known = {};
    if (attr.size)
        memcpy(&known, attr.data, MIN(attr.size, sizeof known));
    vector_push(&header->layout.attrs, known);
    vector_push(&header->names, nullptr);
    for (Cursor cursor = cursor_over(ids); cursor.left;)
        map_put(&header->layout.index_by_id, cursor_u64(&cursor), header->layout.attrs.count);
}

static void set_name(PerfHeader *header, uint64_t index, const char *name)
{
    if (index >= header->names.count || !*name)
        return;
    free(header->names.items[index]);
    header->names.items[index] = string_copy(name);
}

void perf_header_rename(PerfHeader *header, uint64_t id, const char *name)
{
    set_name(header, map_get(&header->layout.index_by_id, id) - 1, name);
}

static const char *take_string(Cursor *cursor)
{
    return bytes_string_at(cursor_take(cursor, cursor_u32(cursor)), 0);
}

static void read_event_names(PerfHeader *header, Cursor cursor)
{
    uint32_t count = cursor_u32(&cursor), attr_size = cursor_u32(&cursor);
    for (uint32_t index = 0; index < count && !cursor.failed; index++) {
        cursor_take(&cursor, attr_size);
        uint64_t id_count = cursor_u32(&cursor);
        const char *name = take_string(&cursor);
        Cursor ids = cursor_over(cursor_take(&cursor, id_count * sizeof(uint64_t)));
        uint64_t position = id_count ? map_get(&header->layout.index_by_id, cursor_u64(&ids)) : 0;
        set_name(header, position ? position - 1 : index, name);
    }
}

static void read_build_ids(PerfHeader *header, Cursor cursor)
{
    while (cursor.left) {
        cursor_u32(&cursor);
        uint16_t misc = cursor_u16(&cursor);
        Cursor entry = cursor_over(
            cursor_take(&cursor, cursor_u16(&cursor) - sizeof(struct perf_event_header)));
        cursor_u32(&entry); /* The pid of a virtual machine. */
        Bytes id = cursor_take(&entry, PADDED_BUILD_ID);
        uint8_t size = (uint8_t)cursor_u32(&entry);
        id = bytes_slice(id, 0, misc & HAS_BUILD_ID_SIZE ? size : PADDED_BUILD_ID);
        const char *path = cursor_string(&entry);
        if (!entry.failed)
            recorded_files_get(&header->files, path)->build_id =
                (Bytes){arena_copy(&header->memory, id.data, id.size), id.size};
    }
}

static void read_formats(PerfHeader *header, Cursor *cursor, const char *system)
{
    system = arena_string(&header->memory, system, strlen(system));
    for (uint32_t count = cursor_u32(cursor); count && !cursor->failed; count--) {
        Bytes format = cursor_take(cursor, cursor_u64(cursor));
        if (!format.size)
            continue;
        TracepointFormat kept = {
            arena_string(&header->memory, (const char *)format.data, format.size), system};
        const char *id = strstr(kept.text, "\nID:");
        if (id)
            map_put_pointer(&header->formats, strtoull(id + 4, nullptr, 10),
                            arena_copy(&header->memory, &kept, sizeof kept));
    }
}

static void read_tracing_data(PerfHeader *header, Cursor cursor)
{
    cursor_take(&cursor, strlen("\x17\x08\x44tracing"));
    cursor_string(&cursor);  /* The version. */
    cursor_take(&cursor, 6); /* The byte order, and the sizes of a long and a page. */
    for (int layouts = 0; layouts < 2; layouts++) {
        cursor_string(&cursor);
        cursor_take(&cursor, cursor_u64(&cursor));
    }
    read_formats(header, &cursor, "ftrace");
    for (uint32_t systems = cursor_u32(&cursor); systems && !cursor.failed; systems--)
        read_formats(header, &cursor, cursor_string(&cursor));
}

static void add_symbol(PerfHeader *header, Symbols *symbols, uint64_t start, uint64_t size,
                       const char *name, size_t length)
{
    vector_push(symbols, (Symbol){start, start + MAX(size, 1),
                                  .name = arena_string(&header->memory, name, length)});
}

/* Takes over the symbols, moving them from ELF addresses to file offsets. */
static void keep_symbols(PerfHeader *header, const char *path, Symbols *symbols, uint64_t bias)
{
    RecordedFile *file = recorded_files_get(&header->files, path);
    vector_each(symbol, symbols)
        vector_push(&file->symbols,
                    (Symbol){symbol->start - bias, symbol->end - bias, .name = symbol->name});
    vector_free(symbols);
}

enum { SIMPLEPERF_ELF_FILE = 2 };

static void read_symbols(PerfHeader *header, Cursor files)
{
    while (files.left) {
        Cursor file = cursor_over(cursor_take(&files, cursor_u32(&files)));
        const char *path = cursor_string(&file);
        uint32_t type = cursor_u32(&file);
        uint64_t lowest_address = cursor_u64(&file);
        Symbols symbols = {};
        for (uint32_t count = cursor_u32(&file); count && !file.failed; count--) {
            uint64_t start = cursor_u64(&file), size = cursor_u32(&file);
            const char *name = cursor_string(&file);
            add_symbol(header, &symbols, start, size, name, strlen(name));
        }
        bool has_offset = type == SIMPLEPERF_ELF_FILE && file.left >= sizeof(uint64_t);
        keep_symbols(header, path, &symbols, has_offset ? lowest_address - cursor_u64(&file) : 0);
    }
}

static Bytes bytes_field(Bytes message, uint64_t tag)
{
    ProtoField field;
    for (Cursor cursor = cursor_over(message); proto_next(&cursor, &field);)
        if (field.tag == tag && field.bytes.size)
            return field.bytes;
    return BYTES("");
}

/* The same, as protocol buffers. */
static void read_symbols_2(PerfHeader *header, Cursor files)
{
    enum { PATH = 1, TYPE, LOWEST_ADDRESS, SYMBOL, DEX, ELF, START = 1, SIZE, NAME, OFFSET = 1 };
    while (files.left) {
        Bytes file = cursor_take(&files, cursor_u32(&files)), path = bytes_field(file, PATH);
        uint64_t facts[SYMBOL], numbers[NAME];
        Symbols symbols = {};
        ProtoField field;
        for (Cursor cursor = cursor_over(file); proto_next(&cursor, &field);) {
            if (field.tag != SYMBOL)
                continue;
            proto_numbers(field.bytes, numbers, LENGTH(numbers));
            Bytes name = bytes_field(field.bytes, NAME);
            add_symbol(header, &symbols, numbers[START], numbers[SIZE], (const char *)name.data,
                       name.size);
        }
        proto_numbers(file, facts, LENGTH(facts));
        proto_numbers(bytes_field(file, ELF), numbers, LENGTH(numbers));
        keep_symbols(
            header, arena_string(&header->memory, (const char *)path.data, path.size), &symbols,
            facts[TYPE] == SIMPLEPERF_ELF_FILE ? facts[LOWEST_ADDRESS] - numbers[OFFSET] : 0);
    }
}

/* Pairs of strings. One has a line for each event: "NAME,TYPE,CONFIG". */
static void read_meta(PerfHeader *header, Cursor pairs)
{
    while (pairs.left) {
        const char *key = cursor_string(&pairs);
        AUTO_FREE char *value = string_copy(cursor_string(&pairs));
        char *rest = string_equals(key, "event_type_info") ? value : nullptr;
        for (char *line; (line = strsep(&rest, "\n"));) {
            const char *name = strsep(&line, ",");
            uint64_t type, config;
            if (!line || sscanf(line, "%" SCNu64 ",%" SCNu64, &type, &config) != 2 ||
                type != PERF_TYPE_TRACEPOINT)
                continue;
            for (size_t i = 0; i < header->names.count; i++)
                if (header->layout.attrs.items[i].type == type &&
                    header->layout.attrs.items[i].config == config)
                    set_name(header, i, name);
        }
    }
}

static void read_command(PerfHeader *header, Cursor cursor)
{
    AUTO_VECTOR Buffer line = {};
    for (uint32_t count = cursor_u32(&cursor); count && !cursor.failed; count--)
        buffer_format(&line, "%s%s", line.count ? " " : "", take_string(&cursor));
    profile_add_note(header->profile, 0, "command", buffer_string(&line));
}

static void read_machine_fact(PerfHeader *header, uint64_t feature, const char *text)
{
    if (*text)
        profile_add_note(header->profile, 0, perf_fact_topics[feature], text);
    struct utsname own;
    uname(&own);
    header->files.is_from_this_host =
        string_equals(profile_note(header->profile, "host"), own.nodename) &&
        string_equals(profile_note(header->profile, "kernel"), own.release);
    if (feature == FEATURE_ARCH)
        header->layout.arch = arch_named(text);
}

void perf_header_add_feature(PerfHeader *header, uint64_t feature, Bytes contents)
{
    static void (*const readers[FEATURE_COUNT])(PerfHeader *, Cursor) = {
        [FEATURE_TRACING_DATA] = read_tracing_data,
        [FEATURE_BUILD_ID] = read_build_ids,
        [FEATURE_COMMAND] = read_command,
        [FEATURE_EVENT_NAMES] = read_event_names,
        [FEATURE_SYMBOLS] = read_symbols,
        [FEATURE_SYMBOLS_2] = read_symbols_2,
        [FEATURE_META] = read_meta};
    Cursor cursor = cursor_over(contents);
    /* Only these two come in several parts. */
    if (feature >= FEATURE_COUNT || (header->has_read[feature] && feature != FEATURE_BUILD_ID &&
                                     feature != FEATURE_TRACING_DATA))
        return;
    header->has_read[feature] = true;
    header->is_directory |= feature == FEATURE_DIRECTORY;
    if (feature >= FEATURE_HOSTNAME && feature <= FEATURE_ARCH)
        read_machine_fact(header, feature, take_string(&cursor));
    else if (readers[feature])
        readers[feature](header, cursor);
}

static const TracepointFormat *format_of(const PerfHeader *header, size_t index)
{
    const struct perf_event_attr *attr = &header->layout.attrs.items[index];
    return attr->type == PERF_TYPE_TRACEPOINT ? map_get_pointer(&header->formats, attr->config)
                                              : nullptr;
}

const char *perf_header_format(const PerfHeader *header, size_t index)
{
    const TracepointFormat *format = format_of(header, index);
    return format ? format->text : nullptr;
}

char *perf_header_event_name(const PerfHeader *header, size_t index)
{
    const TracepointFormat *format = format_of(header, index);
    if (header->names.items[index])
        return string_copy(header->names.items[index]);
    if (!format || !string_starts_with(format->text, "name: "))
        return event_names_describe(&header->layout.attrs.items[index]);
    const char *name = format->text + strlen("name: ");
    return string_format("%s:%.*s", format->system, (int)strcspn(name, "\n"), name);
}
