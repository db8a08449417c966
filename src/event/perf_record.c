#include "event/perf_record.h"

#include <sys/sysmacros.h>

void perf_layout_deinit(PerfLayout *layout)
{
    vector_free(&layout->attrs);
    map_deinit(&layout->index_by_id);
}

static uint64_t optional(Cursor *cursor, const struct perf_event_attr *attr, uint64_t field)
{
    return attr->sample_type & field ? cursor_u64(cursor) : 0;
}

static Bytes take_words(Cursor *cursor, uint64_t count)
{
    return cursor_take(cursor, count > UINT32_MAX ? UINT64_MAX : count * sizeof(uint64_t));
}

static void decode_registers(Cursor *cursor, const struct perf_event_attr *attr,
                             SampleEvent *sample)
{
    uint64_t abi = optional(cursor, attr, PERF_SAMPLE_REGS_USER);
    sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    sample->register_mask = abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : attr->sample_regs_user;
    sample->registers = take_words(cursor, (uint64_t)__builtin_popcountll(sample->register_mask));
}

static void decode_stack(Cursor *cursor, const Arch *arch, uint64_t room, SampleEvent *sample,
                         StackPiece *piece)
{
    Bytes bytes = cursor_take(cursor, room);
    uint64_t used = cursor_u64(cursor);
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    if (!used || !registers_have(&registers, arch->sp))
        return;
    *piece = (StackPiece){registers.value[arch->sp], bytes_slice(bytes, 0, used)};
    sample->stack = (StackCopy){piece, 1, .is_cut_at_limit = used >= room};
}

static void decode_branches(Cursor *cursor, const struct perf_event_attr *attr, SampleEvent *sample)
{
    uint64_t count = optional(cursor, attr, PERF_SAMPLE_BRANCH_STACK);
    sample->branches = take_words(cursor, MIN(count, UINT32_MAX) * 3);
}

static StackSource stack_source_of(const struct perf_event_attr *attr)
{
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return STACK_FROM_BRANCHES;
    if (!(attr->sample_type & PERF_SAMPLE_CALLCHAIN))
        return STACK_FROM_NOWHERE;
    return attr->exclude_callchain_user ? STACK_FROM_COPY : STACK_FROM_CALLCHAIN;
}

static bool decode_sample(const PerfLayout *layout, Cursor *cursor, Event *event, StackPiece *piece)
{
    SampleEvent *sample = &event->sample;
    sample->source_id = cursor_u64(cursor);
    uint64_t position = map_get(&layout->index_by_id, sample->source_id);
    if (!position)
        return false;
    sample->event_index = (uint16_t)(position - 1);
    const struct perf_event_attr *attr = &layout->attrs.items[sample->event_index];

    sample->ip = optional(cursor, attr, PERF_SAMPLE_IP);
    uint64_t task = optional(cursor, attr, PERF_SAMPLE_TID);
    event->pid = (uint32_t)task;
    event->tid = (uint32_t)(task >> 32);
    event->time_ns = optional(cursor, attr, PERF_SAMPLE_TIME);
    sample->cpu = (uint32_t)optional(cursor, attr, PERF_SAMPLE_CPU);
    sample->period =
        attr->sample_type & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : attr->sample_period;
    sample->callchain = take_words(cursor, optional(cursor, attr, PERF_SAMPLE_CALLCHAIN));
    if (attr->sample_type & PERF_SAMPLE_RAW)
        sample->raw = cursor_take(cursor, cursor_u32(cursor));
    decode_branches(cursor, attr, sample);
    sample->stack_source = (uint8_t)stack_source_of(attr);
    decode_registers(cursor, attr, sample);
    uint64_t room = optional(cursor, attr, PERF_SAMPLE_STACK_USER);
    if (room)
        decode_stack(cursor, layout->arch, room, sample, piece);
    return true;
}

static void decode_task(Cursor *cursor, Event *event)
{
    event->pid = cursor_u32(cursor);
    event->tid = cursor_u32(cursor);
}

static void decode_mapping(Cursor *cursor, uint16_t misc, Event *event)
{
    MappingEvent *mapping = &event->mapping;
    decode_task(cursor, event);
    mapping->start = cursor_u64(cursor);
    mapping->end = mapping->start + cursor_u64(cursor);
    mapping->file_offset = cursor_u64(cursor);
    Cursor identity = cursor_over(cursor_take(cursor, 24));
    if (!(misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        uint32_t major_number = cursor_u32(&identity);
        mapping->device = makedev(major_number, cursor_u32(&identity));
        mapping->inode = cursor_u64(&identity);
        mapping->generation = cursor_u64(&identity);
    }
    cursor_take(cursor, 8); /* The protection and the flags. */
    mapping->path = cursor_string(cursor);
}

/* False for one that is going away: its address stays its own until something else takes it. */
static bool decode_kernel_symbol(Cursor *cursor, MappingEvent *mapping)
{
    mapping->start = cursor_u64(cursor);
    mapping->end = mapping->start + cursor_u32(cursor);
    cursor_u16(cursor); /* Its type. */
    uint16_t flags = cursor_u16(cursor);
    mapping->path = cursor_string(cursor);
    return !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static void decode_fork(Cursor *cursor, Event *event)
{
    event->pid = cursor_u32(cursor);
    event->parent.pid = cursor_u32(cursor);
    event->tid = cursor_u32(cursor);
    event->parent.tid = cursor_u32(cursor);
}

static uint64_t trailing_time(const struct perf_event_attr *attr, Bytes record)
{
    uint64_t after_time =
        PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    size_t words = 1 + (size_t)__builtin_popcountll(attr->sample_type & after_time);
    Cursor cursor = cursor_at(record, record.size - words * sizeof(uint64_t));
    return optional(&cursor, attr, PERF_SAMPLE_TIME);
}

bool perf_record_decode(const PerfLayout *layout, Bytes record, Event *event, StackPiece *piece)
{
    Cursor cursor = cursor_over(record);
    uint32_t type = cursor_u32(&cursor);
    uint16_t misc = cursor_u16(&cursor);
    cursor_u16(&cursor);
    memset(event, 0, sizeof *event);
    switch (type) {
    case PERF_RECORD_SAMPLE:
        event->kind = EVENT_SAMPLE;
        event->sample.in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
        return decode_sample(layout, &cursor, event, piece) && !cursor.failed;
    case PERF_RECORD_MMAP2:
        event->kind = EVENT_MAPPING;
        decode_mapping(&cursor, misc, event);
        break;
    case PERF_RECORD_COMM:
        event->kind = EVENT_NAME;
        decode_task(&cursor, event);
        strncpy(event->name.text, cursor_string(&cursor), THREAD_NAME_SIZE - 1);
        event->name.is_exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
        decode_fork(&cursor, event);
        break;
    case PERF_RECORD_KSYMBOL:
        event->kind = EVENT_KERNEL_CODE;
        if (!decode_kernel_symbol(&cursor, &event->mapping))
            return false;
        break;
    case PERF_RECORD_LOST:
        cursor_u64(&cursor); /* The event's id. */
        __attribute__((fallthrough));
    case PERF_RECORD_LOST_SAMPLES:
        event->kind = EVENT_LOST;
        event->lost_count = cursor_u64(&cursor);
        break;
    case PERF_RECORD_THROTTLE:
        event->kind = EVENT_THROTTLE;
        break;
    default:
        return false;
    }
    event->time_ns = trailing_time(&layout->attrs.items[0], record);
    return !cursor.failed;
}
