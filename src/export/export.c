#include "export/export.h"

#include "format/sear_writer.h"
#include "view/folded.h"

#include <zlib.h>

static void export_folded(FILE *out, const Selection *selection)
{
    folded_print(out, selection, &(FoldedOptions){0});
}

static void export_sear(FILE *out, const Selection *selection)
{
    Profile chosen = *selection->profile; /* It shares every table but the samples. */
    chosen.samples = (__typeof__(chosen.samples)){0};
    vector_each(index, &selection->samples)
        vector_push(&chosen.samples, selection->profile->samples.items[*index]);
    AUTO(sear_writer_deinit) SearWriter writer;
    sear_writer_init(&writer, &(OutputFile){.path = "", .stream = out});
    error_destroy(sear_writer_append(&writer, &chosen)); /* The stream remembers it. */
    vector_free(&chosen.samples);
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
    AUTO_VECTOR Buffer known = {0};
    array_each(format, formats) {
        *found = format;
        if (name ? string_equals(name, format->name)
                 : path && string_ends_with(path, format->suffix))
            return NULL;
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
    enum { LEVEL = 3, WINDOW_WITH_GZIP_HEADER = 31, MEMORY_LEVEL = 8 };
    Gzip gzip = {.out = out};
    bool is_ready = deflateInit2(&gzip.stream, LEVEL, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER,
                                 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) == Z_OK;
    FILE *plain = allocated(
        is_ready ? fopencookie(&gzip, "w", (cookie_io_functions_t){.write = write_gzipped}) : NULL);
    format->write(plain, selection);
    fclose(plain);
    deflate_into(&gzip, Z_FINISH);
    deflateEnd(&gzip.stream);
}
