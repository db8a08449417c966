#include "export/export.h"

#include "format/input.h"
#include "format/sear_writer.h"
#include "profile/importer.h"
#include "view/folded.h"

#include <zlib.h>

static void export_folded(FILE *out, const Selection *selection)
{
    folded_print(out, selection, &(FoldedOptions){});
}

/* With just the names, stacks, fields and threads that its samples need. */
static void copy_selection(Profile *chosen, const Selection *selection)
{
    Profile whole = *selection->profile; /* It shares every table but the measures. */
    whole.measures = (typeof(whole.measures)){};
    chosen->totals = whole.totals;
    Importer importer;
    importer_init(&importer, chosen, &whole, 0);
    vector_each(index, &selection->samples)
        importer_add_sample(&importer, &whole.samples.items[*index]);
    vector_each(measure, &selection->profile->measures)
        if (importer.threads[measure->thread])
            vector_push(&whole.measures, *measure);
    importer_finish(&importer);
    vector_free(&whole.measures);
}

static void export_sear(FILE *out, const Selection *selection)
{
    AUTO(profile_deinit) Profile part;
    profile_init(&part);
    bool is_whole = selection->samples.count == selection->profile->samples.count;
    if (!is_whole)
        copy_selection(&part, selection);
    AUTO(sear_writer_deinit) SearWriter writer;
    sear_writer_init(&writer, &(OutputFile){.path = "", .stream = out});
    /* The stream remembers an error. */
    error_destroy(sear_writer_append(&writer, is_whole ? selection->profile : &part));
}

/* Where one suffix ends with another, the longer comes first. */
static const ExportFormat formats[] = {
    {"pprof", ".pb.gz", export_pprof, .holds_all_events = true, .is_binary = true,
     .is_gzipped = true},
    {"perf", ".data", export_perf_data, .holds_all_events = true, .is_binary = true},
    {"folded", ".folded", export_folded, .is_binary = false},
    {"speedscope", ".speedscope.json", export_speedscope, .is_binary = false},
    {"chrome", ".trace.json", export_chrome_trace, .is_binary = false},
    {"firefox", ".json.gz", export_firefox, .is_binary = true, .is_gzipped = true},
    {"sear", ".sear", export_sear, .holds_all_events = true, .keeps_waits = true,
     .is_binary = true},
};

Error *export_find(const char *name, const char *path, const ExportFormat **found)
{
    AUTO_VECTOR Buffer known = {};
    array_each(format, formats) {
        *found = format;
        if (name ? string_equals(name, format->name)
                 : path && string_ends_with(path, format->suffix))
            return nullptr;
        buffer_format(&known, "%s%s (%s)", known.count ? ", " : "", format->name, format->suffix);
    }
    Error *error = name ? error_new("unknown format '%s'", name)
                        : error_new("give --format, or -o with a name that says which");
    return error_advise(error, "The formats are %s.", buffer_string(&known));
}

typedef struct Gzip {
    z_stream stream;
    FILE *out;
} Gzip;

static void deflate_into(Gzip *gzip, int flush)
{
    uint8_t packed[1 << 16];
    do {
        gzip->stream.next_out = packed;
        gzip->stream.avail_out = sizeof packed;
        deflate(&gzip->stream, flush);
        fwrite(packed, 1, sizeof packed - gzip->stream.avail_out, gzip->out);
    } while (!gzip->stream.avail_out);
}

static ssize_t write_gzipped(void *context, const char *bytes, size_t size)
{
    Gzip *gzip = context;
    gzip->stream.next_in = (Bytef *)bytes;
    gzip->stream.avail_in = (uInt)MIN(size, INT32_MAX);
    deflate_into(gzip, Z_NO_FLUSH);
    return (ssize_t)MIN(size, INT32_MAX);
}

void export_write(const ExportFormat *format, FILE *out, const Selection *selection)
{
    if (!format->is_gzipped) {
        format->write(out, selection);
        return;
    }
    enum { LEVEL = 3, MEMORY_LEVEL = 8 };
    Gzip gzip = {.out = out};
    bool is_ready = deflateInit2(&gzip.stream, LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                                 Z_DEFAULT_STRATEGY) == Z_OK;
    FILE *plain = allocated(
        is_ready ? fopencookie(&gzip, "w", (cookie_io_functions_t){.write = write_gzipped})
                 : nullptr);
    format->write(plain, selection);
    fclose(plain);
    deflate_into(&gzip, Z_FINISH);
    deflateEnd(&gzip.stream);
}
