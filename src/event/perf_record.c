#include "event/perf_record.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

/* Newer than the kernel headers that sear is built with. */
enum {
    RECORD_CALLCHAIN_DEFERRED = 22,
    SAMPLE_BRANCH_COUNTERS = 1 << 19,
    MISC_WERE_FILTERED = 1 << 15
};
enum { SIMPLEPERF_MAPS_ADDRESSES = 0x4000 };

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

static unsigned count_bits(uint64_t bits)
{
    return (unsigned)__builtin_popcountll(bits);
}

static Bytes take_registers(Cursor *cursor, uint64_t abi, uint64_t mask)
{
    return take_words(cursor, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : count_bits(mask));
}

static void decode_stack(Cursor *cursor, const Arch *arch, uint64_t room, SampleEvent *sample,
                         StackPiece *piece)
{
    Bytes bytes = cursor_take(cursor, room);
    uint64_t used = cursor_u64(cursor);
    if (!used || !arch)
        return;
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    if (!registers_have(&registers, arch->sp))
        return;
    *piece = (StackPiece){registers.value[arch->sp], bytes_slice(bytes, 0, used)};
    sample->stack = (StackCopy){piece, 1, .is_cut_at_limit = used >= room};
}

constexpr uint64_t TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

static Bytes take_counts(Cursor *cursor, uint64_t format)
{
    uint64_t words_each = 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return take_words(cursor, words_each + count_bits(format & TIMES));
    uint64_t members = (uint32_t)cursor_u64(cursor);
    take_words(cursor, count_bits(format & TIMES));
    return take_words(cursor, members * words_each);
}

void perf_record_next_count(Cursor *counts, uint64_t format, uint64_t *value, uint64_t *id)
{
    *value = cursor_u64(counts);
    take_words(counts, format & PERF_FORMAT_GROUP ? 0 : count_bits(format & TIMES));
    *id = format & PERF_FORMAT_ID ? cursor_u64(counts) : 0;
    take_words(counts, count_bits(format & PERF_FORMAT_LOST));
}

static Bytes take_branches(Cursor *cursor, const struct perf_event_attr *attr)
{
    uint64_t count = (uint32_t)cursor_u64(cursor);
    take_words(cursor, count_bits(attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX));
    Bytes branches = take_words(cursor, count * 3);
    take_words(cursor, attr->branch_sample_type & SAMPLE_BRANCH_COUNTERS ? count : 0);
    return branches;
}

static StackSource stack_source_of(const struct perf_event_attr *attr, const SampleEvent *sample)
{
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
        attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        return STACK_FROM_BRANCHES;
    if (!(attr->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)))
        return STACK_FROM_NOWHERE;
    /* A tool that has unwound a sample leaves the attributes, and replaces the registers. */
    bool has_copy = attr->sample_type & PERF_SAMPLE_REGS_USER &&
                    (attr->exclude_callchain_user || attr->sample_stack_user);
    return has_copy && sample->register_mask ? STACK_FROM_COPY : STACK_FROM_CALLCHAIN;
}

static void decode_memory_access(Cursor *cursor, const struct perf_event_attr *attr,
                                 SampleEvent *sample)
{
    sample->access.weight = optional(cursor, attr, PERF_SAMPLE_WEIGHT) +
                            (uint32_t)optional(cursor, attr, PERF_SAMPLE_WEIGHT_STRUCT);
    sample->access.source = optional(cursor, attr, PERF_SAMPLE_DATA_SRC);
    optional(cursor, attr, PERF_SAMPLE_TRANSACTION);
    take_registers(cursor, optional(cursor, attr, PERF_SAMPLE_REGS_INTR), attr->sample_regs_intr);
    sample->access.physical_address = optional(cursor, attr, PERF_SAMPLE_PHYS_ADDR);
}

/* All events agree on where a sample has its id. */
static bool find_event(const PerfLayout *layout, Cursor cursor, SampleEvent *sample)
{
    const struct perf_event_attr *first = layout->attrs.items;
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER))
        take_words(&cursor, count_bits(first->sample_type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                             PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)));
    sample->source_id = optional(&cursor, first, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID);
    uint64_t position = layout->attrs.count == 1 || !sample->source_id
                            ? 1
                            : map_get(&layout->index_by_id, sample->source_id);
    sample->event_index = (uint16_t)(position - 1);
    return position != 0;
}

static bool decode_sample(const PerfLayout *layout, Cursor *cursor, Event *event, StackPiece *piece)
{
    SampleEvent *sample = &event->sample;
    if (!find_event(layout, *cursor, sample))
        return false;
    const struct perf_event_attr *attr = &layout->attrs.items[sample->event_index];
    optional(cursor, attr, PERF_SAMPLE_IDENTIFIER);
    sample->ip = optional(cursor, attr, PERF_SAMPLE_IP);
    uint64_t task = optional(cursor, attr, PERF_SAMPLE_TID);
    event->pid = (uint32_t)task;
    event->tid = (uint32_t)(task >> 32);
    event->time_ns = optional(cursor, attr, PERF_SAMPLE_TIME);
    sample->access.address = optional(cursor, attr, PERF_SAMPLE_ADDR);
    take_words(cursor, count_bits(attr->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    sample->cpu = (uint32_t)optional(cursor, attr, PERF_SAMPLE_CPU);
    sample->period =
        attr->sample_type & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : attr->sample_period;
    if (attr->sample_type & PERF_SAMPLE_READ)
        sample->counts = take_counts(cursor, attr->read_format);
    sample->callchain = take_words(cursor, optional(cursor, attr, PERF_SAMPLE_CALLCHAIN));
    if (attr->sample_type & PERF_SAMPLE_RAW)
        sample->raw = cursor_take(cursor, cursor_u32(cursor));
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = take_branches(cursor, attr);
    uint64_t abi = optional(cursor, attr, PERF_SAMPLE_REGS_USER);
    sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
    sample->registers = take_registers(cursor, abi, attr->sample_regs_user);
    sample->register_mask = sample->registers.size ? attr->sample_regs_user : 0;
    uint64_t room = optional(cursor, attr, PERF_SAMPLE_STACK_USER);
    if (room)
        decode_stack(cursor, layout->arch, room, sample, piece);
    decode_memory_access(cursor, attr, sample);
    sample->stack_source = (uint8_t)stack_source_of(attr, sample);
    return true;
}

static void decode_task(Cursor *cursor, Event *event)
{
    event->pid = cursor_u32(cursor);
    event->tid = cursor_u32(cursor);
}

static void decode_identity(Cursor *cursor, uint16_t misc, MappingEvent *mapping)
{
    Cursor identity = cursor_over(cursor_take(cursor, 24));
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(&identity);
        mapping->build_id = cursor_take(&identity, size);
    } else {
        uint32_t major_number = cursor_u32(&identity);
        mapping->device = makedev(major_number, cursor_u32(&identity));
        mapping->inode = cursor_u64(&identity);
        mapping->generation = cursor_u64(&identity);
    }
    if (cursor_u32(cursor) & SIMPLEPERF_MAPS_ADDRESSES)
        mapping->file_offset = mapping->start;
    mapping->is_shared = cursor_u32(cursor) & MAP_SHARED;
}

/* False for a virtual machine's kernel. */
static bool decode_mapping(Cursor *cursor, uint32_t type, uint16_t misc, Event *event)
{
    MappingEvent *mapping = &event->mapping;
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    decode_task(cursor, event);
    event->kind = misc & PERF_RECORD_MISC_MMAP_DATA ? EVENT_DATA_MAPPING
                  : mode == PERF_RECORD_MISC_KERNEL ? EVENT_KERNEL_MAPPING
                                                    : EVENT_MAPPING;
    mapping->start = cursor_u64(cursor);
    if (ckd_add(&mapping->end, mapping->start, cursor_u64(cursor)))
        mapping->end = UINT64_MAX;
    mapping->file_offset = cursor_u64(cursor);
    if (type == PERF_RECORD_MMAP2)
        decode_identity(cursor, misc, mapping);
    mapping->path = cursor_string(cursor);
    return mode != PERF_RECORD_MISC_GUEST_KERNEL;
}

/* False for one that is going away: its address stays its own until something else takes it. */
static bool decode_kernel_symbol(Cursor *cursor, Event *event)
{
    MappingEvent *mapping = &event->mapping;
    event->kind = EVENT_KERNEL_CODE;
    mapping->start = cursor_u64(cursor);
    mapping->end = mapping->start + cursor_u32(cursor);
    cursor_u16(cursor); /* Its type. */
    uint16_t flags = cursor_u16(cursor);
    mapping->path = cursor_string(cursor);
    return !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
}

static void decode_fork(Cursor *cursor, uint16_t misc, Event *event)
{
    event->pid = cursor_u32(cursor);
    event->parent.pid = cursor_u32(cursor);
    event->tid = cursor_u32(cursor);
    event->parent.tid = cursor_u32(cursor);
    event->parent.shares_nothing = misc & PERF_RECORD_MISC_FORK_EXEC;
}

/* Records other than samples end with some of a sample's fields. */
static void decode_trailer(const PerfLayout *layout, Bytes record, Event *event)
{
    const struct perf_event_attr *attr = layout->attrs.items;
    Cursor last = cursor_at(record, record.size - sizeof(uint64_t));
    uint64_t position =
        map_get(&layout->index_by_id, optional(&last, attr, PERF_SAMPLE_IDENTIFIER));
    attr += position ? position - 1 : 0;
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
    if (!attr->sample_id_all)
        return;
    Cursor cursor =
        cursor_at(record, record.size - count_bits(attr->sample_type & fields) * sizeof(uint64_t));
    uint64_t task = optional(&cursor, attr, PERF_SAMPLE_TID);
    event->time_ns = optional(&cursor, attr, PERF_SAMPLE_TIME);
    if (event->kind == EVENT_USER_FRAMES)
        event->tid = (uint32_t)(task >> 32);
}

static bool decode_other(Cursor *cursor, uint32_t type, uint16_t misc, Event *event)
{
    switch (type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return decode_mapping(cursor, type, misc, event);
    case PERF_RECORD_COMM:
        event->kind = EVENT_NAME;
        decode_task(cursor, event);
        strncpy(event->name.text, cursor_string(cursor), THREAD_NAME_SIZE - 1);
        event->name.is_exec = misc & PERF_RECORD_MISC_COMM_EXEC;
        return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event->kind = type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
        decode_fork(cursor, misc, event);
        return true;
    case PERF_RECORD_KSYMBOL:
        return decode_kernel_symbol(cursor, event);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        event->kind = EVENT_LOST;
        take_words(cursor, type == PERF_RECORD_LOST); /* The event's id. */
        event->lost_count = cursor_u64(cursor);
        return !(misc & MISC_WERE_FILTERED); /* What perf's --filter drops is no loss. */
    case RECORD_CALLCHAIN_DEFERRED:
        event->kind = EVENT_USER_FRAMES;
        event->sample.source_id = cursor_u64(cursor);
        event->sample.callchain = take_words(cursor, cursor_u64(cursor));
        return true;
    default:
        event->kind = EVENT_THROTTLE;
        return type == PERF_RECORD_THROTTLE;
    }
}

bool perf_record_decode(const PerfLayout *layout, Bytes record, Event *event, StackPiece *piece)
{
    Cursor cursor = cursor_over(record);
    uint32_t type = cursor_u32(&cursor);
    uint16_t misc = cursor_u16(&cursor);
    cursor_u16(&cursor);
    memset(event, 0, sizeof *event);
    if (!layout->attrs.count)
        return false;
    if (type == PERF_RECORD_SAMPLE) {
        unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
        event->kind = EVENT_SAMPLE;
        event->sample.in_kernel =
            mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN;
        return decode_sample(layout, &cursor, event, piece) && !cursor.failed;
    }
    if (!decode_other(&cursor, type, misc, event) || cursor.failed)
        return false;
    decode_trailer(layout, record, event);
    event->is_summary = type == PERF_RECORD_LOST_SAMPLES && !event->time_ns;
    return true;
}
