/* Writes a growing profile as a .sear file, a chunk at a time. */
#pragma once

#include "base/buffer.h"
#include "base/output_file.h"
#include "format/sear_layout.h"

#include <zstd.h>

typedef struct SearWriter {
    OutputFile *file;
    ZSTD_CCtx *zstd;
    size_t written_rows[SECTION_KIND_COUNT];
    Buffer columns[SEAR_MOST_COLUMNS], pending, packed;
    size_t chunk_size;
    uint64_t file_size;
    bool must_forget_chains;
} SearWriter;

void sear_writer_init(SearWriter *writer, OutputFile *file);
void sear_writer_deinit(SearWriter *writer);

/* Writes all that the profile has gained since the last call, and its totals. */
[[nodiscard]] Error *sear_writer_append(SearWriter *writer, const Profile *profile);

/* Tell it when the profile has dropped what was already written, to keep its memory flat. */
void sear_writer_forget_samples(SearWriter *writer);
void sear_writer_forget_chains(SearWriter *writer);

/* A whole profile at once, with mode 0600. */
[[nodiscard]] Error *sear_write_file(const char *path, const Profile *profile);
