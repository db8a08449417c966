/* A .sear file. One that is cut or damaged gives all that comes before, and is not `is_finished`.
 */
#include "format/limits.h"
#include "format/reader.h"
#include "format/sear_layout.h"

#include <inttypes.h>
#include <zstd.h>

enum { LARGEST_WINDOW_LOG = 24, STRINGS_PER_CHECK = 4096 };

typedef struct Reader {
    Input *input;
    Profile *profile;
    uint64_t bases[SECTION_KIND_COUNT]; /* ids start afresh whenever the recorder empties a table */
} Reader;

bool sear_recognise(Bytes start)
{
    return bytes_start_with(start, BYTES(SEAR_MAGIC));
}

static bool read_strings(const Reader *reader, uint64_t count, Cursor text)
{
    Profile *profile = reader->profile;
    for (; count && !text.failed; count--) {
        size_t expected = profile->strings.count;
        if (profile_intern(profile, cursor_string(&text)) != expected ||
            (expected % STRINGS_PER_CHECK == 0 && !limits_have_room(reader->input, 0)))
            return false;
    }
    return !text.failed;
}

static void store(char *field, size_t size, uint64_t value)
{
    if (size == 8)
        memcpy(field, &value, 8);
    else if (size == 4)
        memcpy(field, &value, 4);
    else if (size == 2)
        memcpy(field, &value, 2);
    else
        *field = (char)value;
}

/* A column that the file lacks is all zeros. */
static bool read_column(const Reader *reader, SectionKind kind, const Column *column, size_t first,
                        Cursor codes)
{
    const Rows *rows = sear_rows(reader->profile, kind);
    size_t row_size = sear_tables[kind].row_size, end = rows->count;
    Coder coder = {reader->profile, column->coding, 0};
    uint64_t base = reader->bases[column->refers_to];
    uint64_t most = UINT64_MAX >> (64 - 8 * column->size);
    if (column->refers_to) {
        size_t count = sear_rows(reader->profile, column->refers_to)->count;
        if (!count)
            return false;
        most = MIN(most, count - 1);
    }
    if (!codes.left)
        return true;
    for (size_t at = first; at < end; at++) {
        char *row = rows->items + at * row_size;
        uint64_t value = coder_decode(&coder, row, cursor_uleb(&codes));
        value += value ? base : 0;
        if (value > most || (column->refers_to == kind && value >= at))
            return false;
        store(row + column->offset, column->size, value);
    }
    return !codes.failed;
}

/* Reading a frame follows its chain, so this cannot wait for the end. */
static bool has_bounded_inlining(const Profile *profile, size_t first)
{
    for (size_t at = first; at < profile->locations.count; at++) {
        LocationId location = (LocationId)at;
        for (int depth = 0; location; location = profile->locations.items[location].inlined_into)
            if (++depth > MOST_INLINED)
                return false;
    }
    return true;
}

static bool read_rows(const Reader *reader, SectionKind kind, uint64_t count, const Cursor *columns)
{
    const TableLayout *table = &sear_tables[kind];
    Rows *rows = sear_rows(reader->profile, kind);
    size_t first = rows->count;
    if (count > columns[0].left || first + count > UINT32_MAX ||
        !limits_have_room(reader->input, count * table->row_size))
        return false;
    rows->items = vector_grown(rows->items, &rows->capacity, first + count, table->row_size);
    memset(rows->items + first * table->row_size, 0, count * table->row_size);
    rows->count += count;
    for (const Column *column = table->columns; column->size; column++)
        if (!read_column(reader, kind, column, first, columns[column - table->columns]))
            return false;
    for (size_t at = first; kind == SECTION_RENAMES && at < rows->count; at++) {
        Rename rename = reader->profile->renames.items[at];
        reader->profile->frames.items[rename.frame].location = rename.location;
    }
    return kind != SECTION_LOCATIONS || has_bounded_inlining(reader->profile, first);
}

static void read_totals(Totals *totals, Cursor codes)
{
    uint64_t values[sizeof *totals / sizeof(uint64_t)];
    array_each(value, values)
        *value = cursor_uleb(&codes);
    memcpy(totals, values, sizeof values);
}

static bool read_section(Reader *reader, Cursor *chunk)
{
    uint64_t kind = cursor_uleb(chunk), count = cursor_uleb(chunk);
    Cursor columns[SEAR_MOST_COLUMNS] = {};
    for (uint64_t total = cursor_uleb(chunk), index = 0; index < total && !chunk->failed; index++) {
        Bytes column = cursor_take(chunk, cursor_uleb(chunk));
        if (index < LENGTH(columns))
            columns[index] = cursor_over(column);
    }
    if (chunk->failed)
        return false;
    if (kind == SECTION_STRINGS)
        return read_strings(reader, count, columns[0]);
    if (kind == SECTION_TOTALS)
        read_totals(&reader->profile->totals, columns[0]);
    else if (kind == SECTION_FORGET_CHAINS)
        sear_each_chain(chain)
            reader->bases[chain] = sear_rows(reader->profile, chain)->count - 1;
    else if (kind < SECTION_KIND_COUNT && sear_tables[kind].row_size)
        return read_rows(reader, (SectionKind)kind, count, columns);
    return true;
}

/* False at the end of the file, and for a chunk that is cut or fails its checksum. */
static bool inflate_chunk(Input *input, ZSTD_DCtx *zstd, Buffer *chunk)
{
    chunk->count = 0;
    for (size_t room = ZSTD_DStreamOutSize(); chunk->count <= SEAR_LARGEST_CHUNK;) {
        Bytes bytes = input_peek(input, 1);
        ZSTD_inBuffer packed = {bytes.data, bytes.size, 0};
        ZSTD_outBuffer plain = {vector_reserve(chunk, room), room, 0};
        size_t left = ZSTD_decompressStream(zstd, &plain, &packed);
        input_consume(input, packed.pos);
        chunk->count += plain.pos;
        if (left == 0)
            return true;
        if (ZSTD_isError(left) || (!bytes.size && !plain.pos))
            break;
    }
    return false;
}

static Error *read_chunks(Input *input, ZSTD_DCtx *zstd, Profile *profile)
{
    Reader reader = {.input = input, .profile = profile};
    AUTO_VECTOR Buffer chunk = {};
    for (uint64_t start = input->position, inflated = 0;
         inflate_chunk(input, zstd, &chunk) && limits_have_room(input, inflated += chunk.count);
         start = input->position) {
        for (Cursor cursor = cursor_over(buffer_bytes(&chunk)); cursor.left;)
            if (!read_section(&reader, &cursor))
                return error_new("the chunk at byte %" PRIu64 " is malformed", start);
    }
    if (chunk.count > SEAR_LARGEST_CHUNK)
        return error_new("it has a chunk of over 256 MB");
    if (!profile->events.count)
        return error_new("the recording is cut or damaged before the end of its first chunk");
    return nullptr;
}

Error *sear_read(Input *input, const ReadOptions *, Profile *profile)
{
    size_t magic_size = BYTES(SEAR_MAGIC).size, header_size = magic_size + sizeof(uint32_t);
    Cursor header = cursor_at(input_peek(input, header_size), magic_size);
    uint32_t version = cursor_u32(&header);
    if (header.failed)
        return error_new("the recording is cut inside its header");
    if (version != SEAR_VERSION)
        return error_advise(error_new("the recording has format version %u, and this sear reads "
                                      "only version %d",
                                      version, SEAR_VERSION),
                            "Open it with a newer sear.");
    input_consume(input, header_size);
    ZSTD_DCtx *zstd = allocated(ZSTD_createDCtx());
    ZSTD_DCtx_setParameter(zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_LOG);
    Error *error = read_chunks(input, zstd, profile);
    ZSTD_freeDCtx(zstd);
    return error;
}
