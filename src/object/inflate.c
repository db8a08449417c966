#include "object/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

/* Real debug sections shrink about fivefold. */
enum { MOST_RATIO = 200, ALWAYS_ALLOWED = 16 << 20, MOST_XZ_BYTES = 256 << 20 };

static uint8_t *allocate_claimed(Bytes packed, uint64_t size)
{
    return size && size <= ALWAYS_ALLOWED + (uint64_t)packed.size * MOST_RATIO ? malloc(size)
                                                                               : nullptr;
}

static uint8_t *kept_if(bool succeeded, uint8_t *contents)
{
    if (succeeded)
        return contents;
    free(contents);
    return nullptr;
}

uint8_t *inflate_zlib(Bytes packed, uint64_t size)
{
    uint8_t *contents = allocate_claimed(packed, size);
    struct libdeflate_decompressor *zlib = allocated(libdeflate_alloc_decompressor());
    bool succeeded =
        contents && libdeflate_zlib_decompress(zlib, packed.data, packed.size, contents, size,
                                               nullptr) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(zlib);
    return kept_if(succeeded, contents);
}

uint8_t *inflate_zstd(Bytes packed, uint64_t size)
{
    uint8_t *contents = allocate_claimed(packed, size);
    return kept_if(contents && ZSTD_decompress(contents, size, packed.data, packed.size) == size,
                   contents);
}

uint8_t *inflate_xz(Bytes packed, size_t *size)
{
    /* xz states no size up front. Pages that are never written cost nothing. */
    size_t room = MIN(ALWAYS_ALLOWED + packed.size * MOST_RATIO, MOST_XZ_BYTES), read = 0;
    uint64_t memory_limit = MOST_XZ_BYTES;
    uint8_t *contents = malloc(room);
    *size = 0;
    return kept_if(contents &&
                       lzma_stream_buffer_decode(&memory_limit, 0, nullptr, packed.data, &read,
                                                 packed.size, contents, size, room) == LZMA_OK,
                   contents);
}
