/* A file or a pipe, read once from start to end, whose next bytes can be looked at first. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct Input {
    int descriptor; /* borrowed */
    Buffer window;
    size_t consumed;   /* of the window */
    uint64_t position; /* in the file */
    int failure;       /* the errno of a read that failed */
    bool has_ended;
} Input;

/* At least `least` unread bytes, unless the input ends first. They last until the next peek. */
Bytes input_peek(Input *input, size_t least);

static inline void input_consume(Input *input, size_t size)
{
    input->consumed += size;
    input->position += size;
}

static inline void input_deinit(Input *input)
{
    vector_free(&input->window);
}
