#include "kernel/ring.h"

#include <errno.h>
#include <sys/mman.h>

int ring_map(Ring *ring, int descriptor, size_t size)
{
    size_t page = (size_t)getpagesize();
    uint8_t *memory = mmap(nullptr, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) {
        int number = errno;
        close(descriptor);
        return number;
    }
    *ring = (Ring){descriptor, (struct perf_event_mmap_page *)memory, memory + page, size};
    return 0;
}

void ring_unmap(Ring *ring)
{
    if (!ring->control)
        return;
    munmap(ring->control, (size_t)getpagesize() + ring->size);
    close(ring->descriptor);
    *ring = (Ring){};
}

static Bytes record_at(const Ring *ring, uint64_t position, Buffer *scratch)
{
    size_t offset = position & (ring->size - 1), before_end = ring->size - offset;
    size_t size = MIN(((const struct perf_event_header *)(ring->data + offset))->size, ring->size);
    if (size <= before_end)
        return (Bytes){ring->data + offset, size};
    scratch->count = 0;
    buffer_append(scratch, ring->data + offset, before_end);
    buffer_append(scratch, ring->data, size - before_end);
    return buffer_bytes(scratch);
}

void ring_peek(const Ring *ring, uint64_t *position, Buffer *scratch, RingVisitor *visit,
               void *context)
{
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t at = *position;
    if (head - at > ring->size / 2)
        at = MAX(at, __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED));
    while (at < head) {
        Bytes record = record_at(ring, at, scratch);
        if (!record.size || record.size % 8)
            break;
        visit(context, record);
        at += record.size;
    }
    *position = head;
}

size_t ring_drain(Ring *ring, Buffer *scratch, RingVisitor *visit, void *context)
{
    uint64_t first = ring->control->data_tail;
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    if (first == head)
        return ring->size;
    for (uint64_t tail = first; tail < head;) {
        Bytes record = record_at(ring, tail, scratch);
        visit(context, record);
        tail = record.size ? tail + record.size : head;
        __atomic_store_n(&ring->control->data_tail, tail, __ATOMIC_RELEASE);
    }
    uint64_t filled = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - first;
    return ring->size - MIN(filled, ring->size);
}
