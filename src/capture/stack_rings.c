#include "capture/stack_rings.h"

#include <errno.h>
#include <sys/mman.h>

enum { USUAL_SLOTS = 2048, FEWEST_SLOTS = 512, MOST_SLOTS_IN_ALL = 1 << 17 };

static uint32_t slots_for_each(const IdList *cpus, size_t ring_size)
{
    size_t wanted = ring_size ? ring_size / SLOT_SIZE : USUAL_SLOTS;
    uint32_t count = FEWEST_SLOTS;
    while (count < wanted && (ring_size || 2 * count * cpus->count <= MOST_SLOTS_IN_ALL))
        count *= 2;
    return count;
}

static int ignore_record(void *, void *, size_t)
{
    return 0;
}

Error *stack_rings_init(StackRings *rings, struct bpf_object *object, const IdList *cpus,
                        size_t ring_size)
{
    uint32_t slots_each = slots_for_each(cpus, ring_size);
    *rings = (StackRings){object, .ring_count = 1,
                          .slot_count = MAX(slots_each * (uint32_t)cpus->count, 1)};
    if (!object)
        return error_system(errno, "libbpf cannot read the program");
    vector_each(cpu, cpus)
        rings->ring_count = MAX(rings->ring_count, *cpu + 1);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "slots"), rings->slot_count);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, "rings"), rings->ring_count);
    if (bpf_object__load(object) != 0)
        return errno == ESRCH ? error_new("this kernel has no BTF")
                              : error_system(errno, "the kernel refuses the program");
    rings->slots = bpf_share_map(object, "slots", (size_t)rings->slot_count * SLOT_SIZE, PROT_READ);
    rings->rings = bpf_share_map(object, "rings", rings->ring_count * sizeof(StackRing),
                                 PROT_READ | PROT_WRITE);
    rings->doorbell =
        ring_buffer__new(stack_rings_doorbell(rings), ignore_record, nullptr, nullptr);
    if (!rings->slots || !rings->rings || !rings->doorbell)
        return error_system(errno, "cannot map its rings");
    for (uint32_t i = 0; i < cpus->count; i++)
        rings->rings[cpus->items[i]] = (StackRing){i * slots_each, .slot_count = slots_each};
    return nullptr;
}

void stack_rings_deinit(StackRings *rings)
{
    if (rings->slots)
        munmap((void *)rings->slots, (size_t)rings->slot_count * SLOT_SIZE);
    if (rings->rings)
        munmap(rings->rings, rings->ring_count * sizeof(StackRing));
    ring_buffer__free(rings->doorbell);
    bpf_object__close(rings->object);
}

int stack_rings_doorbell(const StackRings *rings)
{
    return bpf_object__find_map_fd_by_name(rings->object, "doorbell");
}

void stack_rings_answer_doorbell(const StackRings *rings)
{
    ring_buffer__consume(rings->doorbell);
}

uint64_t stack_rings_dropped(const StackRings *rings)
{
    uint64_t total = 0;
    for (uint32_t cpu = 0; cpu < rings->ring_count; cpu++)
        total += __atomic_load_n(&rings->rings[cpu].dropped, __ATOMIC_RELAXED);
    return total;
}

void stack_rings_add_pieces(const StackRings *rings, const StackRing *ring, uint64_t position,
                            uint32_t first, StackPieces *pieces)
{
    const CopyHead *head = stack_rings_slot(rings, ring, position);
    for (uint32_t page = first; page < head->page_count; page++) {
        StackPiece piece = {
            head->addresses[page],
            {stack_rings_slot(rings, ring, position + 1 + page), head->sizes[page]}};
        StackPiece *last = page > first ? &vector_last(pieces) : nullptr;
        if (last && last->address + last->bytes.size == piece.address &&
            last->bytes.data + last->bytes.size == piece.bytes.data)
            last->bytes.size += piece.bytes.size;
        else
            vector_push(pieces, piece);
    }
}

void stack_rings_collect(const StackRings *rings, CopyVisitor *visit, void *context)
{
    stack_rings_answer_doorbell(rings);
    AUTO_VECTOR StackPieces pieces = {};
    for (StackRing *ring = rings->rings; ring < rings->rings + rings->ring_count; ring++) {
        uint64_t end = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
        for (uint64_t at = ring->tail; at < end;
             __atomic_store_n(&ring->tail, at, __ATOMIC_RELEASE)) {
            const CopyHead *head = stack_rings_slot(rings, ring, at);
            pieces.count = 0;
            stack_rings_add_pieces(rings, ring, at, 1, &pieces);
            if (head->page_count)
                visit(context, stack_rings_slot(rings, ring, at + 1),
                      (StackCopy){pieces.items, (uint32_t)pieces.count, head->is_cut_at_limit,
                                  head->lacked_room});
            at += 1 + head->page_count;
        }
    }
}
