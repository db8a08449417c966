#include "unit.h"

#include "export/export.h"
#include "format/formats.h"
#include "format/sear_writer.h"
#include "view/folded.h"
#include "view/info.h"

#include <sys/mman.h>

static void grow_randomly(Profile *profile)
{
    static uint64_t time_ns;
    for (int i = 0; i < 12; i++) {
        AUTO_FREE char *text = string_format("name %u", unit_below(1000));
        StringId name = profile_intern(profile, text);
        intern(&profile->modules,
               (Module){name, 0, BINARY_FILE, unit_below(4), unit_random(), unit_random()});
        intern(&profile->functions,
               (Function){unit_random(), name, unit_below(profile->modules.count)});
        intern(&profile->locations,
               (Location){unit_below(profile->functions.count), name, (uint32_t)unit_random(),
                          unit_below(profile->locations.count)});
        intern(&profile->frames, (Frame){unit_random(), unit_below(profile->locations.count), 0});
        intern(&profile->stacks,
               (Stack){unit_below(profile->stacks.count), unit_below(profile->frames.count)});
        intern(&profile->threads, (Thread){(uint32_t)unit_random(), unit_below(9), name});
        vector_push(&profile->samples,
                    (Sample){time_ns += unit_random() >> 12, unit_random() >> 10,
                             unit_below(profile->stacks.count), unit_below(profile->threads.count),
                             unit_below(500), 0, (uint8_t)unit_below(STACK_END_COUNT), 1, 0, 0});
    }
    profile->totals.lost += unit_below(5);
    profile->totals.duration_ns++;
}

static void describe_samples(const Profile *profile, Buffer *text)
{
    vector_each(sample, &profile->samples) {
        Sample plain = *sample;
        plain.stack = 0;
        buffer_append(text, &plain, sizeof plain);
        for (StackId stack = sample->stack; stack; stack = profile->stacks.items[stack].caller)
            buffer_append(text, profile_top_frame(profile, stack), sizeof(Frame));
    }
}

enum { CHUNKS = 4 };

typedef struct Written {
    Profile profile;
    char *bytes;
    size_t size;
    Buffer samples;
    size_t chunk_end[CHUNKS], samples_end[CHUNKS];
} Written;

/* As the recorder does it: samples are dropped after every chunk, and stacks after some. */
static void written_init(Written *written)
{
    *written = (Written){};
    Profile *profile = &written->profile;
    profile_init(profile);
    vector_push(&profile->events, (SampledEvent){profile_intern(profile, "cycles"), .period = 7});
    OutputFile file = {.stream = open_memstream(&written->bytes, &written->size)};
    AUTO(sear_writer_deinit) SearWriter writer;
    sear_writer_init(&writer, &file);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
        grow_randomly(profile);
        profile->totals.is_finished = chunk == CHUNKS - 1;
        assert_null(sear_writer_append(&writer, profile));
        describe_samples(profile, &written->samples);
        written->chunk_end[chunk] = written->size;
        written->samples_end[chunk] = written->samples.count;
        profile->samples.count = 0;
        sear_writer_forget_samples(&writer);
        if (chunk % 2) {
            profile_clear_chains(profile);
            sear_writer_forget_chains(&writer);
        }
    }
    output_file_close(&file);
}

static void written_deinit(Written *written)
{
    profile_deinit(&written->profile);
    free(written->bytes);
    vector_free(&written->samples);
}

static bool read_bytes(const void *bytes, size_t size, Profile *profile)
{
    AUTO_CLOSE int descriptor = memfd_create("recording", 0);
    assert_int_equal(pwrite(descriptor, bytes, size, 0), size);
    AUTO(input_deinit) Input input = {.descriptor = descriptor};
    profile_init(profile);
    DebugSearch search = {};
    Error *error = formats_read(&input, &(ReadOptions){.search = &search}, profile);
    bool succeeded = !error;
    error_destroy(error);
    return succeeded;
}

#define assert_same_table(left, right, table)                                                      \
    assert_int_equal((left)->table.count, (right)->table.count);                                   \
    assert_memory_equal((left)->table.items, (right)->table.items,                                 \
                        (left)->table.count * sizeof *(left)->table.items)

UNIT_TEST(a_recording_reads_back_whole)
{
    for (int round = 0; round < 20; round++) {
        AUTO(written_deinit) Written written;
        written_init(&written);
        AUTO(profile_deinit) Profile read;
        assert_true(read_bytes(written.bytes, written.size, &read));
        assert_int_equal(read.events.items[0].period, 7);
        assert_same_table(&read, &written.profile, modules);
        assert_same_table(&read, &written.profile, functions);
        assert_same_table(&read, &written.profile, locations);
        assert_same_table(&read, &written.profile, threads);
        assert_memory_equal(&read.totals, &written.profile.totals, sizeof read.totals);
        for (StringId id = 0; id < written.profile.strings.count; id++)
            assert_string_equal(profile_string(&read, id), profile_string(&written.profile, id));
        AUTO_VECTOR Buffer samples = {};
        describe_samples(&read, &samples);
        assert_int_equal(samples.count, written.samples.count);
        assert_memory_equal(samples.items, written.samples.items, samples.count);
    }
}

UNIT_TEST(a_recording_cut_anywhere_gives_its_whole_chunks)
{
    AUTO(written_deinit) Written written;
    written_init(&written);
    for (size_t size = 0, whole = 0; size < written.size; size++) {
        whole += size == written.chunk_end[whole];
        AUTO(profile_deinit) Profile read;
        assert_int_equal(read_bytes(written.bytes, size, &read), whole > 0);
        AUTO_VECTOR Buffer samples = {};
        describe_samples(&read, &samples);
        assert_int_equal(samples.count, whole ? written.samples_end[whole - 1] : 0);
        assert_false(read.totals.is_finished);
    }
}

static void cut_export_everywhere(const char *name, const Selection *selection)
{
    const ExportFormat *format;
    assert_null(export_find(name, nullptr, &format));
    AUTO_FREE char *bytes = nullptr;
    size_t whole, before = 0;
    FILE *out = open_memstream(&bytes, &whole);
    export_write(format, out, selection);
    fclose(out);
    for (size_t size = 0; size <= whole; size++) {
        AUTO(profile_deinit) Profile read;
        bool is_read = read_bytes(bytes, size, &read);
        assert_int_equal(is_read && read.totals.is_finished, size == whole);
        assert_true(is_read ? read.samples.count >= before : !before);
        before = is_read ? read.samples.count : 0;
    }
    assert_true(before >= selection->samples.count);
}

UNIT_TEST(other_formats_cut_anywhere_never_pass_for_whole)
{
    AUTO(profile_deinit) Profile profile;
    profile_init(&profile);
    vector_push(&profile.events, (SampledEvent){profile_intern(&profile, "cycles"), .period = 7});
    grow_randomly(&profile);
    AUTO(names_deinit) Names names;
    names_init(&names, &profile);
    AUTO(selection_deinit) Selection selection;
    Filter filter = {};
    assert_null(selection_init(&selection, &names, &filter, 0, MATCH_ANY_FRAME));
    cut_export_everywhere("perf", &selection);
    cut_export_everywhere("pprof", &selection);
}

UNIT_TEST(a_flipped_byte_never_gives_wrong_samples)
{
    AUTO(written_deinit) Written written;
    written_init(&written);
    for (size_t at = written.chunk_end[0]; at < written.size; at += 3) {
        written.bytes[at] ^= 0x10;
        AUTO(profile_deinit) Profile read;
        assert_true(read_bytes(written.bytes, written.size, &read));
        AUTO_VECTOR Buffer samples = {};
        describe_samples(&read, &samples);
        assert_memory_equal(samples.items, written.samples.items, samples.count);
        assert_int_equal(read.totals.is_finished, samples.count == written.samples.count);
        written.bytes[at] ^= 0x10;
    }
}

static bool read_as_one_chunk(const Written *written, Bytes contents, Profile *profile)
{
    const size_t header_size = 16;
    static char file[1 << 16];
    memcpy(file, written->bytes, header_size);
    size_t size = ZSTD_compress(file + header_size, sizeof file - header_size, contents.data,
                                contents.size, 1);
    return read_bytes(file, header_size + size, profile);
}

static Buffer contents_of(const Written *written)
{
    Buffer contents = {};
    contents.count =
        ZSTD_decompress(vector_reserve(&contents, 1 << 16), 1 << 16, written->bytes, written->size);
    return contents;
}

UNIT_TEST(unknown_sections_are_skipped)
{
    AUTO(written_deinit) Written written;
    written_init(&written);
    AUTO_VECTOR Buffer contents = contents_of(&written);
    buffer_append(&contents, "\x63\x02\x02\x01x\x02yz", 8);
    AUTO(profile_deinit) Profile read;
    assert_true(read_as_one_chunk(&written, buffer_bytes(&contents), &read));
    assert_int_equal(read.samples.count, 12 * CHUNKS);
}

static void view(const Profile *profile)
{
    AUTO(names_deinit) Names names;
    names_init(&names, profile);
    AUTO(selection_deinit) Selection selection;
    Filter filter = {};
    Error *error = selection_init(&selection, &names, &filter, 0, MATCH_ANY_FRAME);
    AUTO_FCLOSE FILE *sink = fopen("/dev/null", "we");
    if (!error) {
        folded_print(sink, &selection, &(FoldedOptions){});
        info_print(sink, &selection, true);
    }
    error_destroy(error);
}

UNIT_TEST(malformed_contents_are_refused_or_safe_to_view)
{
    AUTO(written_deinit) Written written;
    written_init(&written);
    unsigned refused = 0;
    for (int round = 0; round < 2000; round++) {
        AUTO_VECTOR Buffer contents = contents_of(&written);
        contents.items[unit_below(contents.count)] = (uint8_t)unit_random();
        AUTO(profile_deinit) Profile read;
        if (read_as_one_chunk(&written, buffer_bytes(&contents), &read))
            view(&read);
        else
            refused++;
    }
    assert_in_range(refused, 100, 1900);
}
