/* A file or a pipe, gzipped or not, read once from start to end. Its next bytes can be looked at
 * before they are consumed. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/stat.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 31 }; /* as zlib takes them: 15, and a gzip header */

typedef struct Input {
    int descriptor; /* borrowed */
    /* May be null. It is told how much of the file has been read, and of how much if that is known.
     */
    void (*on_progress)(void *context, uint64_t done, uint64_t size);
    void *progress_context;

    /* May be null. If it outgrows format/limits.h, the input fails. */
    const struct Profile *profile;
    uint64_t original_size; /* for a copy: the input_size of what it was made from */

    struct stat status; /* from the first peek on */
    uint64_t read_size; /* from the descriptor */
    z_stream *gzip;     /* null unless it is gzipped */
    Buffer packed, window;
    size_t consumed;     /* of the window */
    uint64_t position;   /* in the contents */
    const char *failure; /* why reading stopped early, or null */
    bool has_ended;
} Input;

Bytes input_refill(Input *input, size_t least);

/* At least `least` unread bytes, unless the input ends first. They last until the next peek. */
static inline Bytes input_peek(Input *input, size_t least)
{
    size_t left = input->window.count - input->consumed;
    return left >= least && left ? (Bytes){input->window.items + input->consumed, left}
                                 : input_refill(input, least);
}

static inline void input_consume(Input *input, size_t size)
{
    input->consumed += size;
    input->position += size;
}

static inline void input_skip_byte_order_mark(Input *input)
{
    const Bytes mark = BYTES("\xef\xbb\xbf");
    if (bytes_start_with(input_peek(input, mark.size), mark))
        input_consume(input, mark.size);
}

/* False if the input ends first. */
bool input_skip(Input *input, uint64_t size);

/* Whether `descriptor` gives the same bytes to pread. */
static inline bool input_is_plain_file(const Input *input)
{
    return !input->gzip && S_ISREG(input->status.st_mode);
}

/* Before any decompression. Of a pipe, as much as has come. */
static inline uint64_t input_size(const Input *input)
{
    return input->original_size ? input->original_size
                                : MAX((uint64_t)input->status.st_size, input->read_size);
}

void input_deinit(Input *input);
