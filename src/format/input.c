#include "format/input.h"

#include <errno.h>

enum { READ_SIZE = 256 << 10 };

Bytes input_peek(Input *input, size_t least)
{
    Buffer *window = &input->window;
    while (window->count - input->consumed < least && !input->has_ended) {
        if (input->consumed) {
            window->count -= input->consumed;
            memmove(window->items, window->items + input->consumed, window->count);
            input->consumed = 0;
        }
        ssize_t size = TEMP_FAILURE_RETRY(
            read(input->descriptor, vector_reserve(window, READ_SIZE), READ_SIZE));
        input->failure = size < 0 ? errno : 0;
        input->has_ended = size <= 0;
        window->count += size > 0 ? (size_t)size : 0;
    }
    return bytes_slice(buffer_bytes(window), input->consumed, SIZE_MAX);
}
