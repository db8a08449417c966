#include "format/input.h"

#include "format/limits.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { READ_SIZE = 128 << 10, READS_PER_REPORT = 64 };

static void report_progress(Input *input)
{
    struct stat status;
    if (input->on_progress &&
        input->position / READ_SIZE % READS_PER_REPORT == READS_PER_REPORT - 1 &&
        fstat(input->descriptor, &status) == 0)
        input->on_progress(input->progress_context,
                           S_ISREG(status.st_mode) ? (uint64_t)gzoffset(input->stream)
                                                   : input->position,
                           (uint64_t)status.st_size);
}

static void start(Input *input)
{
    struct stat status;
    if (!input->file_size && fstat(input->descriptor, &status) == 0 && S_ISREG(status.st_mode))
        input->file_size = (uint64_t)status.st_size;
    input->stream = allocated(gzdopen(fcntl(input->descriptor, F_DUPFD_CLOEXEC, 0), "r"));
}

static void read_more(Input *input)
{
    if (!input->stream)
        start(input);
    if (input->profile && !limits_have_room(input, 0))
        return;
    int size = gzread(input->stream, vector_reserve(&input->window, READ_SIZE), READ_SIZE), problem;
    input->window.count += (size_t)MAX(size, 0);
    input->has_ended = size <= 0;
    gzerror(input->stream, &problem);
    if (problem != Z_OK)
        input->failure = problem == Z_ERRNO ? strerror(errno) : "its gzip data is cut or damaged";
    report_progress(input);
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

bool input_is_plain_file(const Input *input)
{
    struct stat status;
    return gzdirect(input->stream) && fstat(input->descriptor, &status) == 0 &&
           S_ISREG(status.st_mode);
}

void input_deinit(Input *input)
{
    if (input->stream)
        gzclose(input->stream);
    input->stream = NULL;
    vector_free(&input->window);
}
