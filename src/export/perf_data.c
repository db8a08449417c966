/* perf.data, with call chains already unwound. perf names them from the binaries, by build ID.
 * The names that sear has go along in simpleperf's section for symbols, which perf passes over. */
#include "export/address_plan.h"
#include "export/export.h"
#include "format/perf_header.h"
#include "kernel/event_names.h"

enum { HEADER_SIZE = 104, SPAN_SIZE = 16, MOST_CHAIN_BYTES = 65000, SAMPLES_PER_ROUND = 4096 };

#define PUT(buffer, type, value) buffer_append(buffer, &(type){(type)(value)}, sizeof(type))

typedef struct Writer {
    const Selection *selection;
    AddressPlan plan;
    FILE *out; /* null while only measuring */
    uint64_t size;
    Buffer record, chain;
    Map mapped, named; /* by pid, and by tid */
} Writer;

static void put_padded(Buffer *buffer, const char *text, size_t multiple)
{
    size_t length = strnlen(text, PATH_MAX), size = roundup(length + 1, multiple);
    memcpy(memset(vector_reserve(buffer, size), 0, size), text, length);
    buffer->count += size;
}

static void put_string(Buffer *buffer, const char *text)
{
    PUT(buffer, uint32_t, roundup(strnlen(text, PATH_MAX) + 1, 64));
    put_padded(buffer, text, 64);
}

static void emit(Writer *writer, const void *bytes, size_t size)
{
    writer->size += size;
    if (writer->out && size)
        fwrite(bytes, 1, size, writer->out);
}

static void finish_record(Writer *writer, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {type, misc,
                                       (uint16_t)(sizeof header + writer->record.count)};
    emit(writer, &header, sizeof header);
    emit(writer, writer->record.items, writer->record.count);
    writer->record.count = 0;
}

/* Records other than samples end with the task, the time, the CPU and the event. */
static void finish_side_record(Writer *writer, uint32_t type, uint16_t misc, uint64_t task,
                               uint64_t time_ns)
{
    uint64_t trailer[] = {task, time_ns, 0, 1};
    buffer_append(&writer->record, trailer, sizeof trailer);
    finish_record(writer, type, misc);
}

static void write_mapping(Writer *writer, uint64_t task, uint64_t time_ns,
                          const PlannedModule *module, const char *path)
{
    uint64_t fields[] = {task, module->start, module->size, module->lowest_offset};
    buffer_append(&writer->record, fields, sizeof fields);
    put_padded(&writer->record, path, 8);
    finish_side_record(writer, PERF_RECORD_MMAP,
                       module->is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, task,
                       time_ns);
}

static const char *path_of(const Writer *writer, ModuleId id)
{
    const Profile *profile = writer->selection->profile;
    const char *path = profile_string(profile, profile->modules.items[id].path);
    return writer->plan.modules[id].is_kernel           ? KERNEL_NAME
           : *path && !string_equals(path, KERNEL_NAME) ? path
                                                        : "[kernel]";
}

static void write_kernel_mapping(Writer *writer)
{
    const Profile *profile = writer->selection->profile;
    uint64_t start = UINT64_MAX, text = 0;
    for (ModuleId id = 0; id < profile->modules.count; id++) {
        if (!writer->plan.modules[id].is_kernel)
            continue;
        start = MIN(start, writer->plan.modules[id].start);
        text = MAX(text, profile->modules.items[id].bias);
    }
    start = text ? MIN(start, text) : start;
    if (start != UINT64_MAX)
        write_mapping(writer, UINT32_MAX, 0,
                      &(PlannedModule){start, text, UINT64_MAX - start, .is_kernel = true},
                      KERNEL_NAME "_text");
}

/* Each process is told of a module just before its first sample there. */
static void introduce(Writer *writer, const Sample *sample, uint64_t task)
{
    const Profile *profile = writer->selection->profile;
    if (map_get(&writer->named, task) != sample->thread + 1ULL) {
        map_put(&writer->named, task, sample->thread + 1ULL);
        PUT(&writer->record, uint64_t, task);
        put_padded(&writer->record,
                   profile_string(profile, profile->threads.items[sample->thread].name), 8);
        finish_side_record(writer, PERF_RECORD_COMM, PERF_RECORD_MISC_USER, task, sample->time_ns);
    }
    if (stack_end_is_incomplete(sample->end) &&
        !map_get(&writer->mapped, map_pair((uint32_t)task, UINT32_MAX))) {
        map_put(&writer->mapped, map_pair((uint32_t)task, UINT32_MAX), true);
        write_mapping(writer, task, sample->time_ns,
                      &(PlannedModule){writer->plan.incomplete_mark - 8, .size = 16},
                      INCOMPLETE_MARK);
    }
    ModuleId previous = UINT32_MAX;
    for (StackId stack = sample->stack; stack; stack = profile->stacks.items[stack].caller) {
        ModuleId id =
            profile_function_at(profile, profile_top_frame(profile, stack)->location)->module;
        if (id != previous && !writer->plan.modules[id].is_kernel &&
            !map_get(&writer->mapped, map_pair((uint32_t)task, id))) {
            map_put(&writer->mapped, map_pair((uint32_t)task, id), true);
            write_mapping(writer, task, sample->time_ns, &writer->plan.modules[id],
                          path_of(writer, id));
        }
        previous = id;
    }
}

static void write_sample(Writer *writer, const Sample *sample)
{
    const Profile *profile = writer->selection->profile;
    const Thread *thread = &profile->threads.items[sample->thread];
    /* Text may have no ids at all, and 0 is the idle task's. */
    uint32_t tid =
        sample->thread && thread->tid != UNKNOWN_ID ? thread->tid : (1 << 22) + sample->thread;
    uint64_t task = map_pair(tid, sample->thread && thread->pid != UNKNOWN_ID ? thread->pid : tid);
    Sample shown = *sample;
    shown.end = 0;
    writer->chain.count = 0;
    uint64_t ip;
    bool in_kernel;
    address_plan_chain(&writer->plan, sample, &writer->chain, &ip, &in_kernel);
    if (writer->chain.count > MOST_CHAIN_BYTES) { /* A record cannot be longer. */
        writer->chain.count = MOST_CHAIN_BYTES;
        PUT(&writer->chain, uint64_t, writer->plan.incomplete_mark);
        shown.end = STACK_TOO_DEEP;
    }
    shown.end = MAX(shown.end, stack_end_is_incomplete(sample->end) ? sample->end : 0);
    introduce(writer, &shown, task);
    const SampledEvent *event = &profile->events.items[sample->event];
    uint64_t fields[] = {sample->event + 1ULL,
                         ip,
                         task,
                         sample->time_ns,
                         sample->cpu,
                         event->decimal_places ? rounded_count(event_value(event, sample->period))
                                               : sample->period,
                         writer->chain.count / sizeof ip};
    buffer_append(&writer->record, fields, sizeof fields);
    buffer_append(&writer->record, writer->chain.items, writer->chain.count);
    finish_record(writer, PERF_RECORD_SAMPLE,
                  in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
}

static uint64_t write_data(Writer *writer, FILE *out)
{
    const Selection *selection = writer->selection;
    writer->out = out;
    writer->size = 0;
    write_kernel_mapping(writer);
    if (selection->profile->totals.lost) {
        buffer_append(&writer->record, (uint64_t[]){1, selection->profile->totals.lost},
                      2 * sizeof(uint64_t));
        finish_side_record(writer, PERF_RECORD_LOST, 0, 0, 0);
    }
    for (size_t i = 0; i < selection->samples.count; i++) {
        write_sample(writer, &selection->profile->samples.items[selection->samples.items[i]]);
        if (i % SAMPLES_PER_ROUND == SAMPLES_PER_ROUND - 1)
            finish_record(writer, RECORD_FINISHED_ROUND, 0);
    }
    finish_record(writer, RECORD_FINISHED_ROUND, 0);
    map_deinit(&writer->mapped);
    map_deinit(&writer->named);
    return writer->size;
}

static struct perf_event_attr attr_of(const Profile *profile, const SampledEvent *event)
{
    const char *name = profile_string(profile, event->name);
    AUTO_FREE char *plain = allocated(strndup(name, strcspn(name, ":")));
    struct perf_event_attr attr = {
        event->unit == UNIT_NANOSECONDS ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
        sizeof attr,
        .sample_freq = event->frequency_hz ? event->frequency_hz : MAX(event->period, 1),
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
                       PERF_SAMPLE_CALLCHAIN,
        .exclude_user = (event->flags & EVENT_SKIPS_USER) != 0,
        .exclude_kernel = (event->flags & EVENT_SKIPS_KERNEL) != 0,
        .freq = event->frequency_hz != 0,
        .sample_id_all = true};
    event_names_find(plain, &attr);
    return attr;
}

/* What has no build ID gets a false one, or perf would name it from any file with that path. */
static void put_build_ids(const Writer *writer, Buffer *section)
{
    const Profile *profile = writer->selection->profile;
    for (ModuleId id = 0; id < profile->modules.count; id++) {
        const Module *module = &profile->modules.items[id];
        AUTO_VECTOR Buffer build_id = hex_parse(module->flags & MODULE_HAS_FINAL_NAMES
                                                    ? "ffffffffffffffffffffffffffffffffffffffff"
                                                    : profile_string(profile, module->build_id));
        if (!writer->plan.modules[id].size || !build_id.count)
            continue;
        uint8_t padded[PADDED_BUILD_ID + 4] = {[PADDED_BUILD_ID] =
                                                   (uint8_t)MIN(build_id.count, PADDED_BUILD_ID)};
        memcpy(padded, build_id.items, padded[PADDED_BUILD_ID]);
        size_t size = sizeof(struct perf_event_header) + 4 + sizeof padded +
                      roundup(strnlen(path_of(writer, id), PATH_MAX) + 1, 64);
        uint16_t mode =
            writer->plan.modules[id].is_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
        buffer_append(section,
                      &(struct perf_event_header){0, mode | HAS_BUILD_ID_SIZE, (uint16_t)size},
                      sizeof(struct perf_event_header));
        PUT(section, int32_t, -1);
        buffer_append(section, padded, sizeof padded);
        put_padded(section, path_of(writer, id), 64);
    }
}

static void put_event_names(const Writer *writer, Buffer *section)
{
    const Profile *profile = writer->selection->profile;
    PUT(section, uint32_t, profile->events.count);
    PUT(section, uint32_t, sizeof(struct perf_event_attr));
    vector_each(event, &profile->events) {
        struct perf_event_attr attr = attr_of(profile, event);
        buffer_append(section, &attr, sizeof attr);
        PUT(section, uint32_t, 1);
        put_string(section, names_string(writer->selection->names, event->name));
        PUT(section, uint64_t, event - profile->events.items + 1);
    }
}

static void put_symbols(const Writer *writer, Buffer *section)
{
    AUTO_VECTOR Buffer symbols = {};
    for (ModuleId id = 0; id < writer->selection->profile->modules.count; id++) {
        const PlannedModule *module = &writer->plan.modules[id];
        if (!module->size)
            continue;
        uint32_t count = 0;
        symbols.count = 0;
        for (size_t first = 0, last = 0; first < module->names.count; first = ++last, count++) {
            const NamedOffset *names = module->names.items;
            while (last + 1 < module->names.count && names[last + 1].name == names[first].name &&
                   names[last + 1].offset - names[first].offset < INT32_MAX)
                last++;
            PUT(&symbols, uint64_t, names[first].offset);
            PUT(&symbols, uint32_t, names[last].offset - names[first].offset + 1);
            buffer_append(&symbols, names[first].name, strlen(names[first].name) + 1);
        }
        const char *path = path_of(writer, id);
        PUT(section, uint32_t, strlen(path) + 1 + 16 + symbols.count);
        buffer_append(section, path, strlen(path) + 1);
        buffer_append(section, (uint32_t[]){0, 0, 0, count},
                      16); /* Its type, its lowest address, and how many. */
        buffer_append(section, symbols.items, symbols.count);
    }
}

static void put_features(const Writer *writer, Buffer *sections)
{
    const Profile *profile = writer->selection->profile;
    put_build_ids(writer, &sections[FEATURE_BUILD_ID]);
    for (int feature = FEATURE_HOSTNAME; feature <= FEATURE_ARCH; feature++)
        if (*profile_note(profile, perf_fact_topics[feature]))
            put_string(&sections[feature], profile_note(profile, perf_fact_topics[feature]));
    PUT(&sections[FEATURE_COMMAND], uint32_t, 1);
    put_string(&sections[FEATURE_COMMAND], profile_note(profile, "command"));
    put_event_names(writer, &sections[FEATURE_EVENT_NAMES]);
    put_symbols(writer, &sections[FEATURE_SYMBOLS]);
}

static void write_head(const Profile *profile, FILE *out, const Buffer *sections,
                       uint64_t data_size, uint64_t *data_offset)
{
    uint64_t count = profile->events.count, entry_size = sizeof(struct perf_event_attr) + SPAN_SIZE;
    uint64_t attrs_offset = HEADER_SIZE + count * sizeof(uint64_t);
    *data_offset = attrs_offset + count * entry_size;
    uint64_t header[HEADER_SIZE / 8] = {
        0, HEADER_SIZE, entry_size, attrs_offset, count * entry_size, *data_offset, data_size};
    memcpy(header, "PERFILE2", sizeof *header);
    for (int feature = 0; feature < FEATURE_COUNT; feature++)
        header[LENGTH(header) - FEATURE_COUNT / 64 + feature / 64] |=
            (uint64_t)(sections[feature].count != 0) << feature % 64;
    fwrite(header, sizeof header, 1, out);
    for (uint64_t id = 1; id <= count; id++)
        fwrite(&id, sizeof id, 1, out);
    for (uint64_t index = 0; index < count; index++) {
        struct perf_event_attr attr = attr_of(profile, &profile->events.items[index]);
        fwrite(&attr, sizeof attr, 1, out);
        fwrite((uint64_t[]){HEADER_SIZE + index * sizeof index, sizeof index}, SPAN_SIZE, 1, out);
    }
}

void export_perf_data(FILE *out, const Selection *selection)
{
    Writer writer = {.selection = selection};
    address_plan_init(&writer.plan, selection);
    Buffer sections[FEATURE_COUNT] = {};
    put_features(&writer, sections);
    /* The header gives the size of the data, and the output may be a pipe. */
    uint64_t offset, data_size = write_data(&writer, nullptr);
    write_head(selection->profile, out, sections, data_size, &offset);
    offset += write_data(&writer, out);
    array_each(section, sections)
        offset += section->count ? SPAN_SIZE : 0;
    array_each(section, sections) {
        if (section->count)
            fwrite((uint64_t[]){offset, section->count}, SPAN_SIZE, 1, out);
        offset += section->count;
    }
    array_each(section, sections) {
        emit(&writer, section->items, section->count);
        vector_free(section);
    }
    address_plan_deinit(&writer.plan);
    vector_free(&writer.record);
    vector_free(&writer.chain);
}
