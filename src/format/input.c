#include "format/input.h"

#include "format/limits.h"

#include <errno.h>

enum { READ_SIZE = 128 << 10 };
#define GZIP_MAGIC BYTES("\x1f\x8b")

/* False at the end of the file. */
static bool read_into(Input *input, Buffer *buffer)
{
    uint8_t *room = vector_reserve(buffer, READ_SIZE);
    ssize_t size = TEMP_FAILURE_RETRY(read(input->descriptor, room, READ_SIZE));
    if (size < 0)
        input->failure = strerror(errno);
    if (size <= 0)
        return false;
    buffer->count += (size_t)size;
    input->read_size += (size_t)size;
    if (input->on_progress)
        input->on_progress(input->progress_context, input->read_size,
                           (uint64_t)input->status.st_size);
    return true;
}

/* gzread would do all this, but cannot tell how much it has taken from a pipe. */
static bool inflate_more(Input *input)
{
    z_stream *gzip = input->gzip;
    if (!gzip->avail_in) {
        input->packed.count = 0;
        read_into(input, &input->packed);
        gzip->next_in = input->packed.items;
        gzip->avail_in = (uInt)input->packed.count;
    }
    /* One member may be followed by another, or by padding. */
    if (input->failure ||
        (!gzip->total_in && (!gzip->avail_in || *gzip->next_in != *GZIP_MAGIC.data)))
        return false;
    gzip->next_out = vector_reserve(&input->window, READ_SIZE);
    gzip->avail_out = READ_SIZE;
    int result = inflate(gzip, Z_NO_FLUSH);
    input->window.count += READ_SIZE - gzip->avail_out;
    if (result == Z_STREAM_END)
        inflateReset(gzip);
    else if (result != Z_OK)
        input->failure = "its gzip data is cut or damaged";
    return !input->failure;
}

static void start(Input *input)
{
    fstat(input->descriptor, &input->status);
    while (input->window.count < GZIP_MAGIC.size && !input->has_ended)
        input->has_ended = !read_into(input, &input->window);
    if (!bytes_start_with(buffer_bytes(&input->window), GZIP_MAGIC))
        return;
    input->packed = input->window;
    input->window = (Buffer){};
    input->gzip = NEW(z_stream);
    allocated(inflateInit2(input->gzip, GZIP_WINDOW_BITS) == Z_OK ? input : nullptr);
    input->gzip->next_in = input->packed.items;
    input->gzip->avail_in = (uInt)input->packed.count;
}

static void read_more(Input *input)
{
    if (!input->read_size)
        start(input);
    else if (!input->profile || limits_have_room(input, 0))
        input->has_ended = !(input->gzip ? inflate_more(input) : read_into(input, &input->window));
}

Bytes input_refill(Input *input, size_t least)
{
    Buffer *window = &input->window;
    if (input->consumed) {
        window->count -= input->consumed;
        memmove(window->items, window->items + input->consumed, window->count);
        input->consumed = 0;
    }
    while (window->count < least && !input->has_ended)
        read_more(input);
    return buffer_bytes(window);
}

bool input_skip(Input *input, uint64_t size)
{
    for (size_t step = 1; size && step; size -= step) {
        size_t waiting = input_peek(input, 1).size;
        input_consume(input, step = MIN(waiting, size));
    }
    return !size;
}

void input_deinit(Input *input)
{
    if (input->gzip)
        inflateEnd(input->gzip);
    free(input->gzip);
    input->gzip = nullptr;
    vector_free(&input->packed);
    vector_free(&input->window);
}
