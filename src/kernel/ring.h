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

/* For a second thread: visits the records from `position` on, and moves it past them. It holds
 * nothing back from the kernel, so if it is slow it misses records, or sees them overwritten. */
void ring_peek(const Ring *ring, uint64_t *position, Buffer *scratch, RingVisitor *visit,
               void *context);
