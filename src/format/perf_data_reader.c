/* perf.data, as a file or as a pipe, from perf, simpleperf or hiperf. */
#include "base/clock.h"
#include "base/text.h"
#include "format/limits.h"
#include "format/perf_samples.h"
#include "format/reader.h"

#include <errno.h>
#include <zstd.h>

enum {
    RECORD_ATTR = 64,
    RECORD_TRACING_DATA = 66,
    RECORD_BUILD_ID,
    RECORD_AUXTRACE = 71,
    RECORD_EVENT_UPDATE = 78,
    RECORD_FEATURE = 80,
    RECORD_COMPRESSED,
    RECORD_COMPRESSED_2 = 83,
    SIMPLEPERF_EVENT_ID = 32774,
    SIMPLEPERF_TRACING_DATA = 32777,
};

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    RECORD_HEADER_SIZE = 8,
    UPDATE_NAME = 2,
    LARGEST_SECTION = 1 << 30,
    LARGEST_IDS = 64 << 20,
    LARGEST_ROUND = 256 << 20, /* files that mark no rounds are put in order this much at a time */
};

typedef struct Reader {
    Input *input;
    PerfHeader header;
    PerfSamples samples;
    Order order;
    Batch round;
    size_t round_size;
    uint64_t latest_ns, previous_round_ns;
    ZSTD_DCtx *zstd;
    Buffer inflated;
    uint64_t inflated_count, undecoded_count, trace_size, switch_count;
    bool is_damaged;
} Reader;

bool perf_data_recognise(Bytes start)
{
    return bytes_start_with(start, BYTES("PERFILE2")) ||
           bytes_start_with(start, BYTES("PERFFILE")) || bytes_start_with(start, BYTES("2ELIFREP"));
}

/* Any record takes time, and a fork takes as much memory as its parent's mappings. */
static bool has_room(const Reader *reader)
{
    return limits_have_room(reader->input,
                            reader->inflated_count * sizeof(Sample) +
                                reader->samples.resolver.tasks.inherited_count * sizeof(Mapping));
}

static void pass_on(void *context, const Event *event)
{
    Reader *reader = context;
    if (has_room(reader))
        perf_samples_accept(&reader->samples, event);
}

/* No event is older than the newest of the round before the last. */
static void finish_round(Reader *reader, uint64_t complete_until_ns)
{
    reader->round.complete_until_ns = complete_until_ns;
    order_feed(&reader->order, &reader->round, (EventSink){pass_on, reader});
    batch_clear(&reader->round);
    reader->round_size = 0;
    reader->previous_round_ns = reader->latest_ns;
}

static void read_kernel_record(Reader *reader, uint32_t type, Bytes record)
{
    Event event;
    StackPiece piece;
    reader->switch_count += type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE;
    if (!perf_record_decode(&reader->header.layout, record, &event, &piece)) {
        reader->undecoded_count += type == PERF_RECORD_SAMPLE;
        return;
    }
    /* What has no time keeps its place in the file. */
    if ((event.kind != EVENT_SAMPLE && !event.time_ns) || event.time_ns >= AFTER_ALL_NS)
        event.time_ns = reader->latest_ns;
    reader->latest_ns = MAX(reader->latest_ns, event.time_ns);
    batch_add(&reader->round, &event);
    if ((reader->round_size += record.size + sizeof event) > LARGEST_ROUND)
        finish_round(reader, reader->previous_round_ns);
}

static void read_event_ids(PerfLayout *layout, Cursor body)
{
    for (uint64_t count = cursor_u64(&body); count && body.left; count--) {
        uint64_t index = cursor_u64(&body), id = cursor_u64(&body);
        if (index < layout->attrs.count)
            map_put(&layout->index_by_id, id, index + 1);
    }
}

static void read_record(Reader *reader, Bytes record)
{
    PerfHeader *header = &reader->header;
    Cursor body = cursor_over(record);
    uint32_t type = (uint32_t)cursor_u64(&body);
    Bytes rest = {body.at, body.left};
    if (type < RECORD_ATTR) {
        read_kernel_record(reader, type, record);
    } else if (type == RECORD_FINISHED_ROUND) {
        finish_round(reader, reader->previous_round_ns);
    } else if (type == RECORD_ATTR) {
        uint64_t size = cursor_u64(&body) >> 32;
        size = size ? size : PERF_ATTR_SIZE_VER0;
        perf_header_add_attr(header, bytes_slice(rest, 0, size), bytes_slice(rest, size, SIZE_MAX));
    } else if (type == RECORD_BUILD_ID) {
        perf_header_add_feature(header, FEATURE_BUILD_ID, record);
    } else if (type == RECORD_FEATURE) {
        perf_header_add_feature(header, cursor_u64(&body), bytes_slice(rest, 8, SIZE_MAX));
    } else if (type == RECORD_EVENT_UPDATE && cursor_u64(&body) == UPDATE_NAME) {
        uint64_t id = cursor_u64(&body);
        perf_header_rename(header, id, cursor_string(&body));
    } else if (type == RECORD_TRACING_DATA || type == SIMPLEPERF_TRACING_DATA) {
        perf_header_add_feature(header, FEATURE_TRACING_DATA, bytes_slice(rest, 4, SIZE_MAX));
    } else if (type == SIMPLEPERF_EVENT_ID) {
        read_event_ids(&header->layout, body);
    }
}

static size_t size_of_record(Bytes start)
{
    Cursor cursor = cursor_at(start, RECORD_HEADER_SIZE - sizeof(uint16_t));
    return cursor_u16(&cursor);
}

/* All such records make one stream, and the records inside can span two of them. */
static void read_compressed(Reader *reader, Bytes packed)
{
    if (!reader->zstd)
        reader->zstd = allocated(ZSTD_createDCtx());
    Buffer *inflated = &reader->inflated;
    ZSTD_inBuffer input = {packed.data, packed.size, 0};
    for (bool may_have_more = true; may_have_more && !reader->is_damaged;) {
        size_t room = ZSTD_DStreamOutSize(), used = 0;
        ZSTD_outBuffer output = {vector_reserve(inflated, room), room, 0};
        reader->is_damaged = ZSTD_isError(ZSTD_decompressStream(reader->zstd, &output, &input));
        may_have_more = input.pos < input.size || output.pos == room;
        inflated->count += output.pos;
        for (size_t size; inflated->count - used >= RECORD_HEADER_SIZE && !reader->is_damaged;
             used += size) {
            Bytes rest = bytes_slice(buffer_bytes(inflated), used, SIZE_MAX);
            if ((size = size_of_record(rest)) > rest.size)
                break;
            reader->is_damaged = size < RECORD_HEADER_SIZE;
            read_record(reader, bytes_slice(rest, 0, size));
            reader->inflated_count++;
        }
        reader->is_damaged |= !has_room(reader);
        memmove(inflated->items, inflated->items + used, inflated->count -= used);
    }
}

/* Two kinds of record are followed by data that their size leaves out. False if the input ends. */
static bool read_outer_record(Reader *reader, Input *input, Bytes record)
{
    Cursor body = cursor_over(record);
    uint32_t type = (uint32_t)cursor_u64(&body);
    input_consume(input, record.size);
    if (type == RECORD_COMPRESSED || type == RECORD_COMPRESSED_2) {
        read_compressed(
            reader, cursor_take(&body, type == RECORD_COMPRESSED ? body.left : cursor_u64(&body)));
    } else if (type == RECORD_AUXTRACE) {
        uint64_t size = cursor_u64(&body);
        reader->trace_size += size;
        return input_skip(input, size);
    } else if (type == RECORD_TRACING_DATA && body.left <= sizeof(uint64_t)) {
        size_t size = cursor_u32(&body);
        perf_header_add_feature(&reader->header, FEATURE_TRACING_DATA,
                                bytes_slice(input_peek(input, size), 0, size));
        return input_skip(input, size);
    } else {
        read_record(reader, record);
    }
    return true;
}

/* True if it got to `end`, or to a clean end of the input where `end` is not known. */
static bool read_records(Reader *reader, Input *input, uint64_t end)
{
    while (input->position < end && !reader->is_damaged) {
        Bytes start = input_peek(input, RECORD_HEADER_SIZE);
        /* With 2>&1, perf's own closing words follow its records. */
        if (!start.size || bytes_start_with(start, BYTES("[ perf ")))
            return end == UINT64_MAX;
        size_t size = size_of_record(start);
        Bytes record = bytes_slice(input_peek(input, size), 0, size);
        if (size < RECORD_HEADER_SIZE || record.size < size ||
            !read_outer_record(reader, input, record))
            return false;
    }
    return !reader->is_damaged;
}

typedef struct Span {
    uint64_t offset, size;
} Span;

static Span take_span(Cursor *cursor)
{
    uint64_t offset = cursor_u64(cursor);
    return (Span){offset, cursor_u64(cursor)};
}

/* Empty unless all of it is there. */
static Bytes read_span(int descriptor, Span span, Buffer *buffer)
{
    struct stat status;
    bool is_there = fstat(descriptor, &status) == 0 && span.size <= LARGEST_SECTION &&
                    span.offset <= (uint64_t)status.st_size &&
                    span.size <= (uint64_t)status.st_size - span.offset &&
                    pread(descriptor, vector_reserve(buffer, span.size), span.size,
                          (off_t)span.offset) == (ssize_t)span.size;
    return is_there ? (Bytes){buffer->items, span.size} : (Bytes){};
}

static bool read_attrs(PerfHeader *header, int descriptor, Span span, uint64_t entry_size)
{
    AUTO_VECTOR Buffer entries = {}, ids = {};
    Cursor cursor = cursor_over(read_span(descriptor, span, &entries));
    for (uint64_t id_bytes = 0; entry_size > sizeof(Span) && cursor.left >= entry_size;) {
        Bytes attr = cursor_take(&cursor, entry_size - sizeof(Span));
        Bytes own_ids = read_span(descriptor, take_span(&cursor), &ids);
        if ((id_bytes += own_ids.size) > LARGEST_IDS)
            return false;
        perf_header_add_attr(header, attr, own_ids);
    }
    return header->layout.attrs.count != 0;
}

static bool read_features(PerfHeader *header, int descriptor, Bytes present, uint64_t table_offset)
{
    AUTO_VECTOR Buffer buffer = {};
    bool are_whole = true;
    for (unsigned feature = 0; feature < 8 * present.size; feature++) {
        if (!(present.data[feature / 8] >> feature % 8 & 1))
            continue;
        Cursor entry =
            cursor_over(read_span(descriptor, (Span){table_offset, sizeof(Span)}, &buffer));
        Span span = take_span(&entry);
        Bytes contents = read_span(descriptor, span, &buffer);
        are_whole &= !entry.failed && contents.size == span.size;
        perf_header_add_feature(header, feature, contents);
        table_offset += sizeof(Span);
    }
    return are_whole;
}

static Error *read_file(Reader *reader, Input *input, Totals *totals)
{
    Cursor start = cursor_at(input_peek(input, FILE_HEADER_SIZE), sizeof(uint64_t));
    uint64_t header_size = cursor_u64(&start), attr_size = cursor_u64(&start);
    Span attrs = take_span(&start), data = take_span(&start);
    take_span(&start);
    Bytes features = cursor_take(&start, header_size >= FILE_HEADER_SIZE ? FEATURE_COUNT / 8 : 0);
    if (start.failed || !read_attrs(&reader->header, input->descriptor, attrs, attr_size))
        return error_new("it is a perf.data file, but its header is cut or damaged");
    /* perf fills in the size, and writes the features, only as it ends. */
    bool has_features = data.size && read_features(&reader->header, input->descriptor, features,
                                                   data.offset + data.size);
    if (reader->header.is_directory)
        return error_advise(error_new("it is one part of a perf.data directory"), DIRECTORY_ADVICE);
    totals->is_finished =
        input_skip(input, data.offset) &&
        read_records(reader, input, data.size ? data.offset + data.size : UINT64_MAX) &&
        has_features;
    return nullptr;
}

/* A file's build IDs and names come after its samples, so one that arrives by a pipe must wait. */
static Error *read_through_copy(Input *input, const ReadOptions *options, Profile *profile)
{
    AUTO_FCLOSE FILE *copy = tmpfile();
    for (Bytes bytes; copy && !ferror(copy) && (bytes = input_peek(input, 1)).size;
         input_consume(input, bytes.size))
        fwrite(bytes.data, 1, bytes.size, copy);
    if (!copy || fflush(copy) != 0 || ferror(copy) || lseek(fileno(copy), 0, SEEK_SET) != 0)
        return error_system(errno, "cannot keep a copy of it in /tmp");
    if (S_ISREG(input->status.st_mode)) /* Its age tells which binaries have changed since. */
        futimens(fileno(copy), (struct timespec[]){input->status.st_atim, input->status.st_mtim});
    AUTO(input_deinit)
    Input seekable = {fileno(copy), input->on_progress, input->progress_context, profile,
                      .original_size = input_size(input)};
    Error *error = perf_data_read(&seekable, options, profile);
    input->failure = input->failure ? input->failure : seekable.failure;
    return error;
}

static PRINTF_LIKE(3) void note(Profile *profile, const char *topic, const char *format, ...)
{
    AUTO_FREE char *text = FORMATTED(format);
    profile_add_note(profile, 0, topic, text);
}

static void finish(Reader *reader, Profile *profile)
{
    finish_round(reader, UINT64_MAX);
    perf_samples_finish(&reader->samples);
    note(profile, "format", "perf.data");
    if (reader->switch_count)
        note(profile, "switches",
             "%s records, which are only counted; sear record --off-cpu shows waits",
             figure_count(reader->switch_count).text);
    if (reader->trace_size)
        note(profile, NOTE_WARNING,
             "%s of hardware trace, such as Intel PT, was skipped: sear does not decode it",
             figure_size(reader->trace_size).text);
    if (reader->undecoded_count)
        note(profile, NOTE_WARNING, "%s samples are malformed, and were left out",
             figure_count(reader->undecoded_count).text);
}

Error *perf_data_read(Input *input, const ReadOptions *options, Profile *profile)
{
    Cursor start = cursor_over(input_peek(input, PIPE_HEADER_SIZE));
    if (cursor_u8(&start) == '2')
        return error_new(
            "it is a perf.data file from a big-endian machine, which sear cannot read");
    cursor_take(&start, 7);
    bool is_pipe = cursor_u64(&start) == PIPE_HEADER_SIZE;
    if (!is_pipe && !input_is_plain_file(input))
        return read_through_copy(input, options, profile);
    uint64_t recorded_ns = S_ISREG(input->status.st_mode) ? timespec_ns(input->status.st_mtim)
                                                          : clock_ns(CLOCK_REALTIME);
    Reader reader = {input, .header = {profile, .layout.arch = arch_native(),
                                       .files.recorded_unix_ns = recorded_ns}};
    perf_samples_init(&reader.samples, &reader.header, options->search);
    Error *error = is_pipe ? nullptr : read_file(&reader, input, &profile->totals);
    if (is_pipe)
        profile->totals.is_finished =
            input_skip(input, PIPE_HEADER_SIZE) && read_records(&reader, input, UINT64_MAX);
    if (!error)
        finish(&reader, profile);
    ZSTD_freeDCtx(reader.zstd);
    vector_free(&reader.inflated);
    batch_deinit(&reader.round);
    order_deinit(&reader.order);
    perf_samples_deinit(&reader.samples);
    perf_header_deinit(&reader.header);
    return error;
}
