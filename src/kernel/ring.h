/* The ring buffer through which the kernel hands over perf records. One thread reads it. */
#pragma once

#include "base/buffer.h"

#include <linux/perf_event.h>

typedef struct Ring {
    int descriptor;
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size;
} Ring;

/* Takes over `descriptor`, even on failure. `size` is a power of two. Gives 0 or an errno. */
int ring_map(Ring *ring, int descriptor, size_t size);
void ring_unmap(Ring *ring);

typedef void RingVisitor(void *context, Bytes record);

/* Visits each waiting record, whose bytes last until the visit returns. One that wraps around is
 * joined in `scratch`. Gives the least room that the kernel had left meanwhile. */
size_t ring_drain(Ring *ring, Buffer *scratch, RingVisitor *visit, void *context);
