#include "syscalls/open_call.h"

#include "base/memory.h"
#include "capture/side_source.h"

static void add_copy(CallRecord *record, Copy head, const void *bytes)
{
    size_t size = sizeof head + roundup(head.size, 4), at = record->call.copies_size;
    if (at + size > sizeof record->copies)
        return;
    memcpy(record->copies + at, &head, sizeof head);
    memcpy(record->copies + at + sizeof head, bytes, head.size);
    record->call.copies_size = (uint16_t)(at + size);
}

static void add_file_name(CallRecord *record, uint8_t argument)
{
    AUTO_FREE char *link =
        string_format("/proc/%u/fd/%d", record->call.tid, (int)record->call.arguments[argument]);
    FileName name = {.has_no_path = true}; /* All of it goes in as one part. */
    ssize_t length = readlink(link, name.parts, sizeof name.parts - 1);
    if (length > 0 && (size_t)length < sizeof name.parts - 1)
        add_copy(record,
                 (Copy){argument, .size = (uint16_t)(offsetof(FileName, parts) + length + 1)},
                 &name);
}

static void add_memory(CallRecord *record, uint8_t argument, size_t whole_size, size_t most,
                       bool is_string)
{
    uint64_t address = record->call.arguments[argument];
    StackPiece piece;
    read_still_memory(record->call.tid, address, address + MIN(whole_size, most), &piece);
    size_t size =
        is_string ? strnlen((const char *)piece.bytes.data, piece.bytes.size) : piece.bytes.size;
    bool is_whole = is_string ? size < piece.bytes.size : size == whole_size;
    if (piece.bytes.size)
        add_copy(record, (Copy){argument, is_whole ? COPY_IS_WHOLE : COPY_IS_CUT, (uint16_t)size},
                 piece.bytes.data);
    free((void *)piece.bytes.data);
}

void open_call_add_copies(CallRecord *record, const CallSettings *settings)
{
    const SystemCall *call = &record->call;
    const CallRule *rule = &settings->rules[rule_index(call->number, call->flags & CALL_IS_32_BIT)];
    for (uint8_t i = 0; i < (uint8_t)ARGUMENT_COUNT; i++) {
        uint64_t next = call->arguments[(i + 1) % ARGUMENT_COUNT];
        if (rule->copies[i] == COPY_FILE)
            add_file_name(record, i);
        else if (rule->copies[i] == COPY_STRING)
            add_memory(record, i, LONGEST_STRING, LONGEST_STRING, true);
        else if (rule->copies[i] == COPY_TIME || rule->copies[i] == COPY_ADDRESS)
            add_memory(record, i,
                       rule->copies[i] == COPY_TIME ? sizeof(struct timespec) : (uint32_t)next,
                       LONGEST_STRING, false);
        else if (rule->copies[i] == COPY_BUFFER)
            add_memory(record, i, next, settings->buffer_size, false);
    }
}
