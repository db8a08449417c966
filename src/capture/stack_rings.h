/* The rings of capture/stack_ring.h, from sear's side, with the loaded object that fills them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "capture/stack_ring.h"
#include "kernel/bpf_object.h"
#include "unwind/stack_copy.h"

typedef struct StackRings {
    struct bpf_object *object;
    struct ring_buffer *doorbell;
    StackRing *rings; /* by CPU */
    const uint8_t *slots;
    uint32_t ring_count, slot_count;
} StackRings;

typedef VECTOR(StackPiece) StackPieces;

/* Takes over the object, which may be null with errno set, and loads it. `ring_size` is for each
 * CPU, or 0 to choose. On failure they must still be deinitialised. */
[[nodiscard]] Error *stack_rings_init(StackRings *rings, struct bpf_object *object,
                                      const IdList *cpus, size_t ring_size);
void stack_rings_deinit(StackRings *rings);

/* Becomes readable when a ring is filling up. */
int stack_rings_doorbell(const StackRings *rings);
void stack_rings_answer_doorbell(const StackRings *rings);

/* The copies that were dropped for want of room. */
uint64_t stack_rings_dropped(const StackRings *rings);

static inline const void *stack_rings_slot(const StackRings *rings, const StackRing *ring,
                                           uint64_t count)
{
    return rings->slots + (size_t)stack_ring_slot(ring, count) * SLOT_SIZE;
}

/* Appends the pages of the copy at `position`, from its `first` on, joining neighbours. */
void stack_rings_add_pieces(const StackRings *rings, const StackRing *ring, uint64_t position,
                            uint32_t first, StackPieces *pieces);

/* For rings whose copies each start with a page of the program's own: visits and frees them all. */
typedef void CopyVisitor(void *context, const void *first_page, StackCopy stack);
void stack_rings_collect(const StackRings *rings, CopyVisitor *visit, void *context);
