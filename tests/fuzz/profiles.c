/* The readers of profiles. */
#include "fuzz.h"

#include "format/formats.h"
#include "format/sear_layout.h"

#include <zstd.h>

/* The size picks the view, so that most changes to an input leave it with the same one. */
static void read_and_view(Bytes bytes, size_t size)
{
    AUTO(input_deinit) Input input = {.descriptor = fuzz_file(bytes)};
    AUTO(profile_deinit) Profile profile;
    profile_init(&profile);
    ReadOptions options = {&(DebugSearch){}, .is_differential = size % 3 == 0};
    if (fuzz_succeeds(formats_read(&input, &options, &profile)))
        fuzz_view(&profile, size);
}

/* What is not a whole file is taken as the contents of a chunk, so that no checksum is in the way.
 */
void fuzz_sear(Bytes bytes)
{
    AUTO_VECTOR Buffer file = {};
    if (!sear_recognise(bytes)) {
        size_t room = ZSTD_compressBound(bytes.size);
        buffer_append(&file, SEAR_MAGIC, BYTES(SEAR_MAGIC).size);
        buffer_append(&file, &(uint32_t){SEAR_VERSION}, sizeof(uint32_t));
        size_t packed =
            ZSTD_compress(vector_reserve(&file, room), room, bytes.data, bytes.size, -5);
        file.count += packed;
    }
    read_and_view(file.count ? buffer_bytes(&file) : bytes, bytes.size);
}

void fuzz_perf_data(Bytes bytes)
{
    if (perf_data_recognise(bytes))
        read_and_view(bytes, bytes.size / 8 + bytes.size % 8);
}

void fuzz_script(Bytes bytes)
{
    if (script_recognise(bytes))
        read_and_view(bytes, bytes.size);
}

/* Folded stacks, and the summed stacks of bpftrace and bcc. Also what is no format at all. */
void fuzz_folded(Bytes bytes)
{
    if (!script_recognise(bytes))
        read_and_view(bytes, bytes.size);
}

void fuzz_pprof(Bytes bytes)
{
    if (pprof_recognise(bytes))
        read_and_view(bytes, bytes.size);
}
