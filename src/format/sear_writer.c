#include "format/sear_writer.h"

enum {
    COMPRESSION_LEVEL = 6,
    MOST_ROWS_IN_SECTION = 1 << 18,
    USUAL_CHUNK = 16 << 20,
    SMALLEST_BLOCK = 256,
};

static void write_bytes(SearWriter *writer, const void *bytes, size_t size)
{
    writer->file_size += fwrite(bytes, 1, size, writer->file->stream);
}

void sear_writer_init(SearWriter *writer, OutputFile *file)
{
    *writer = (SearWriter){.file = file, .zstd = allocated(ZSTD_createCCtx())};
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, true);
    /* zstd would size its tables for gigabytes, and clear them for every chunk. */
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_windowLog, 18);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_hashLog, 16);
    ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_chainLog, 16);
    Profile empty;
    profile_init(&empty);
    for (SectionKind kind = SECTION_STRINGS; kind <= SECTION_SAMPLES; kind++)
        writer->written_rows[kind] = sear_rows(&empty, kind)->count;
    profile_deinit(&empty);
}

void sear_writer_deinit(SearWriter *writer)
{
    ZSTD_freeCCtx(writer->zstd);
    array_each(column, writer->columns)
        vector_free(column);
    vector_free(&writer->pending);
    vector_free(&writer->packed);
}

static void compress_pending(SearWriter *writer, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer input = {writer->pending.items, writer->pending.count, 0};
    size_t room = ZSTD_CStreamOutSize(), left;
    do {
        ZSTD_outBuffer output = {vector_reserve(&writer->packed, room), room, 0};
        left = ZSTD_compressStream2(writer->zstd, &output, &input, directive);
        allocated(ZSTD_isError(left) ? nullptr : writer); /* Nothing else can make it fail. */
        write_bytes(writer, output.dst, output.pos);
    } while (left);
    writer->chunk_size = directive == ZSTD_e_end ? 0 : writer->chunk_size + writer->pending.count;
    writer->pending.count = 0;
}

static void write_section(SearWriter *writer, SectionKind kind, size_t rows, size_t column_count)
{
    if (writer->chunk_size > USUAL_CHUNK)
        compress_pending(writer, ZSTD_e_end);
    buffer_append_uleb(&writer->pending, kind);
    buffer_append_uleb(&writer->pending, rows);
    buffer_append_uleb(&writer->pending, column_count);
    for (Buffer *column = writer->columns; column < writer->columns + column_count; column++) {
        buffer_append_uleb(&writer->pending, column->count);
        buffer_append(&writer->pending, column->items, column->count);
        column->count = 0;
        /* A zstd block of its own gives each column its own entropy tables. */
        if (writer->pending.count >= SMALLEST_BLOCK)
            compress_pending(writer, ZSTD_e_flush);
    }
}

static size_t encode_strings(SearWriter *writer, const Profile *profile, size_t first)
{
    size_t end = first;
    for (; end < profile->strings.count && writer->columns[0].count < USUAL_CHUNK; end++)
        buffer_append(&writer->columns[0], profile->strings.items[end],
                      strlen(profile->strings.items[end]) + 1);
    write_section(writer, SECTION_STRINGS, end - first, 1);
    return end;
}

static size_t encode_rows(SearWriter *writer, const Profile *profile, SectionKind kind,
                          size_t first)
{
    const TableLayout *table = &sear_tables[kind];
    const Rows *rows = sear_rows(profile, kind);
    size_t end = MIN(rows->count, first + MOST_ROWS_IN_SECTION), index = 0;
    for (const Column *column = table->columns; column->size; column++, index++) {
        Coder coder = {profile, column->coding, 0};
        for (size_t at = first; at < end; at++) {
            const char *row = rows->items + at * table->row_size;
            uint64_t value = 0;
            memcpy(&value, row + column->offset, column->size);
            buffer_append_uleb(&writer->columns[index], coder_encode(&coder, row, value));
        }
    }
    write_section(writer, kind, end - first, index);
    return end;
}

static void encode_totals(SearWriter *writer, const Totals *totals)
{
    uint64_t values[sizeof *totals / sizeof(uint64_t)];
    memcpy(values, totals, sizeof values);
    array_each(value, values)
        buffer_append_uleb(&writer->columns[0], *value);
    write_section(writer, SECTION_TOTALS, LENGTH(values), 1);
}

Error *sear_writer_append(SearWriter *writer, const Profile *profile)
{
    if (!writer->file_size) {
        write_bytes(writer, SEAR_MAGIC, sizeof SEAR_MAGIC - 1);
        write_bytes(writer, &(uint32_t){SEAR_VERSION}, sizeof(uint32_t));
    }
    if (writer->must_forget_chains)
        write_section(writer, SECTION_FORGET_CHAINS, 0, 0);
    writer->must_forget_chains = false;
    for (SectionKind kind = SECTION_STRINGS; kind <= SECTION_SAMPLES; kind++) {
        size_t *written = &writer->written_rows[kind];
        while (*written < sear_rows(profile, kind)->count)
            *written = kind == SECTION_STRINGS ? encode_strings(writer, profile, *written)
                                               : encode_rows(writer, profile, kind, *written);
    }
    encode_totals(writer, &profile->totals);
    compress_pending(writer, ZSTD_e_end);
    return output_file_flush(writer->file);
}

void sear_writer_forget_samples(SearWriter *writer)
{
    writer->written_rows[SECTION_SAMPLES] = writer->written_rows[SECTION_MEASURES] = 0;
}

void sear_writer_forget_chains(SearWriter *writer)
{
    sear_each_chain(kind)
        writer->written_rows[kind] = 1;
    writer->must_forget_chains = true;
}

Error *sear_write_file(const char *path, const Profile *profile)
{
    AUTO(output_file_close) OutputFile file;
    TRY(output_file_open(&file, path, 0600));
    AUTO(sear_writer_deinit) SearWriter writer;
    sear_writer_init(&writer, &file);
    TRY(sear_writer_append(&writer, profile));
    return output_file_publish(&file, false);
}
