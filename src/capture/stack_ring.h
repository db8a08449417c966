/* The rings into which BPF programs copy user memory. Both they and sear include this.
 *
 * Each CPU has its own run of page-sized slots in one shared array. A copy is a head slot followed
 * by one slot for each page that could be read. The kernel's own BPF ring would not do: its
 * records have sizes fixed in advance, and installing one per CPU waits for RCU each time. */
#pragma once

#include <linux/types.h>

enum {
    SLOT_SIZE = 4096,
    MOST_COPIED_PAGES = 400,
    DOORBELL_SLOTS = 256, /* sear is woken at this fill, while it all still fits in a cache */
};

typedef struct CopyHead {
    __u64 started_ns, ended_ns;
    __u64 sp;
    __u32 page_count;
    __u16 is_cut_at_limit, lacked_room;
    __u64 addresses[MOST_COPIED_PAGES];
    __u16 sizes[MOST_COPIED_PAGES];
} CopyHead;

typedef struct StackRing {
    __u32 first_slot, slot_count; /* a power of two, or 0 for a CPU that has none */
    __u64 head, tail;             /* they count slots, and only rise */
    __u64 base; /* the count that stands for the first slot: an empty ring starts over, in cache */
    __u64 dropped;
    __u64 next_address, end_address; /* of the copy in progress */
    __u64 is_busy;
} StackRing;

static inline __u32 stack_ring_slot(const StackRing *ring, __u64 count)
{
    return ring->first_slot + ((__u32)(count - ring->base) & (ring->slot_count - 1));
}
