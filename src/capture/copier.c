#include "capture/copier.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

alignas(8) static const uint8_t bpf_image[] = {
#embed "sampler.bpf.elf"
};

struct Copier {
    StackRings rings;
    BpfLinks links;

    /* While one CPU is being read. */
    StackRing *ring;
    uint64_t position, head_at_start;
    StackPieces pieces;
};

static Error *load(Copier *copier, const CopierOptions *options)
{
    struct bpf_object *object = bpf_open_embedded(ARRAY_BYTES(bpf_image));
    if (object)
        bpf_program__set_autoload(bpf_object__find_program_by_name(object, "sear_paths"),
                                  options->copies_paths);
    return stack_rings_init(&copier->rings, object, options->cpus, options->ring_size);
}

Error *copier_create(const CopierOptions *options, Copier **result)
{
    Copier *copier = NEW(Copier);
    Error *error = load(copier, options);
    if (error)
        copier_destroy(copier);
    else
        *result = copier;
    return error;
}

void copier_destroy(Copier *copier)
{
    if (!copier)
        return;
    bpf_links_close(&copier->links);
    stack_rings_deinit(&copier->rings);
    vector_free(&copier->pieces);
    free(copier);
}

int copier_attach_stacks(const Copier *copier, int event)
{
    return ioctl(event, PERF_EVENT_IOC_SET_BPF,
                 bpf_program_named(copier->rings.object, "sear_stack")) == 0
               ? 0
               : errno;
}

int copier_attach_paths(Copier *copier, int event, unsigned path_arguments)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = path_arguments);
    int link = bpf_link_create(bpf_program_named(copier->rings.object, "sear_paths"), event,
                               BPF_PERF_EVENT, &options);
    if (link < 0)
        return errno;
    vector_push(&copier->links, link);
    return 0;
}

const StackRings *copier_rings(const Copier *copier)
{
    return &copier->rings;
}

static const void *slot_at(const Copier *copier, uint64_t count)
{
    return stack_rings_slot(&copier->rings, copier->ring, count);
}

static uint64_t position_after(const Copier *copier, uint64_t position)
{
    return position + 1 + ((const CopyHead *)slot_at(copier, position))->page_count;
}

static uint64_t latest_head(const Copier *copier)
{
    return __atomic_load_n(&copier->ring->head, __ATOMIC_ACQUIRE);
}

static void release(const Copier *copier)
{
    if (copier->ring->tail != copier->position)
        __atomic_store_n(&copier->ring->tail, copier->position, __ATOMIC_RELEASE);
}

void copier_begin_cpu(Copier *copier, uint32_t cpu)
{
    copier->ring = &copier->rings.rings[cpu];
    copier->position = copier->ring->tail;
    copier->head_at_start = latest_head(copier);
}

/* The newest copy's sample may have been on its way. Any before that one were already written. */
void copier_end_cpu(Copier *copier)
{
    while (copier->position < copier->head_at_start &&
           position_after(copier, copier->position) < copier->head_at_start)
        copier->position = position_after(copier, copier->position);
    release(copier);
}

static uint64_t distance_ns(const CopyHead *head, uint64_t time_ns)
{
    return time_ns < head->started_ns ? head->started_ns - time_ns
           : time_ns > head->ended_ns ? time_ns - head->ended_ns
                                      : 0;
}

/* Copies and samples come in the same order, but a lost sample leaves its copy behind. Depending
 * on the kernel, a sample is stamped just before its copy or just after. */
static const CopyHead *find_copy(Copier *copier, uint64_t time_ns, const uint64_t *sp)
{
    const CopyHead *best = nullptr;
    uint64_t end = latest_head(copier);
    for (uint64_t at = copier->position; at < end; at = position_after(copier, at)) {
        const CopyHead *head = slot_at(copier, at);
        if ((!sp || head->sp == *sp) &&
            (!best || distance_ns(head, time_ns) < distance_ns(best, time_ns))) {
            best = head;
            copier->position = at;
        }
        if (head->started_ns >= time_ns)
            break;
    }
    return best;
}

void copier_join(Copier *copier, const Arch *arch, Event *event)
{
    SampleEvent *sample = &event->sample;
    release(copier);
    Registers registers;
    arch_registers_from_perf(arch, sample->register_mask, sample->registers, &registers);
    const CopyHead *head =
        find_copy(copier, event->time_ns,
                  registers_have(&registers, arch->sp) ? &registers.value[arch->sp] : nullptr);
    sample->stack.is_cut_at_limit |= head ? head->is_cut_at_limit : !sample->stack.count;
    if (!head)
        return;
    sample->stack.lacked_room = head->lacked_room;
    copier->pieces.count = 0;
    if (sample->stack.count)
        vector_push(&copier->pieces, sample->stack.pieces[0]);
    stack_rings_add_pieces(&copier->rings, copier->ring, copier->position, 0, &copier->pieces);
    sample->stack.pieces = copier->pieces.items;
    sample->stack.count = (uint32_t)copier->pieces.count;
    copier->position += 1 + head->page_count;
}
