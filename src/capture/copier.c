#include "capture/copier.h"

#include "capture/stack_ring.h"
#include "kernel/bpf_object.h"

#include "sampler.bpf.o.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

enum { USUAL_SLOTS = 2048, FEWEST_SLOTS = 512, MOST_SLOTS_IN_ALL = 1 << 17 };

struct Copier {
    struct bpf_object *object;
    struct ring_buffer *doorbell;
    int stack_program, path_program;
    VECTOR(int) links;
    StackRing *rings;
    const uint8_t *slots;
    uint32_t ring_count, slot_count;

    /* While one CPU is being read. */
    StackRing *ring;
    uint64_t position, head_at_start;
    VECTOR(StackPiece) pieces;
};

static uint32_t slots_for_each(const CopierOptions *options)
{
    size_t wanted = options->ring_size ? options->ring_size / SLOT_SIZE : USUAL_SLOTS;
    uint32_t count = FEWEST_SLOTS;
    while (count < wanted &&
           (options->ring_size || 2 * count * options->cpus->count <= MOST_SLOTS_IN_ALL))
        count *= 2;
    return count;
}

static struct bpf_map *map_named(const Copier *copier, const char *name)
{
    return bpf_object__find_map_by_name(copier->object, name);
}

static void *share_map(const Copier *copier, const char *name, size_t size, int protection)
{
    void *memory =
        mmap(NULL, size, protection, MAP_SHARED, bpf_map__fd(map_named(copier, name)), 0);
    return memory == MAP_FAILED ? NULL : memory;
}

static int ignore_ring(void *context, void *data, size_t size)
{
    (void)context, (void)data, (void)size;
    return 0;
}

static Error *load(Copier *copier, const CopierOptions *options)
{
    uint32_t slots_each = slots_for_each(options);
    copier->slot_count = slots_each * (uint32_t)options->cpus->count;
    vector_each(cpu, options->cpus)
        copier->ring_count = MAX(copier->ring_count, *cpu + 1);
    copier->object = bpf_open_embedded(BYTES(sampler_bpf_o));
    if (!copier->object)
        return error_system(errno, "libbpf cannot read the program");
    struct bpf_program *stacks = bpf_object__find_program_by_name(copier->object, "sear_stack");
    struct bpf_program *paths = bpf_object__find_program_by_name(copier->object, "sear_paths");
    bpf_program__set_autoload(paths, options->copies_paths);
    bpf_map__set_max_entries(map_named(copier, "slots"), copier->slot_count);
    bpf_map__set_max_entries(map_named(copier, "rings"), copier->ring_count);
    if (bpf_object__load(copier->object) != 0)
        return errno == ESRCH ? error_new("this kernel has no BTF")
                              : error_system(errno, "the kernel refuses the program");
    copier->stack_program = bpf_program__fd(stacks);
    copier->path_program = bpf_program__fd(paths);
    copier->slots = share_map(copier, "slots", (size_t)copier->slot_count * SLOT_SIZE, PROT_READ);
    copier->rings =
        share_map(copier, "rings", copier->ring_count * sizeof(StackRing), PROT_READ | PROT_WRITE);
    copier->doorbell = ring_buffer__new(copier_doorbell(copier), ignore_ring, NULL, NULL);
    if (!copier->slots || !copier->rings || !copier->doorbell)
        return error_system(errno, "cannot map its rings");
    for (uint32_t i = 0; i < options->cpus->count; i++)
        copier->rings[options->cpus->items[i]] =
            (StackRing){i * slots_each, .slot_count = slots_each};
    return NULL;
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
    vector_each(link, &copier->links)
        close(*link);
    vector_free(&copier->links);
    if (copier->slots)
        munmap((void *)copier->slots, (size_t)copier->slot_count * SLOT_SIZE);
    if (copier->rings)
        munmap(copier->rings, copier->ring_count * sizeof(StackRing));
    ring_buffer__free(copier->doorbell);
    bpf_object__close(copier->object);
    vector_free(&copier->pieces);
    free(copier);
}

int copier_attach_stacks(const Copier *copier, int event)
{
    return ioctl(event, PERF_EVENT_IOC_SET_BPF, copier->stack_program) == 0 ? 0 : errno;
}

int copier_attach_paths(Copier *copier, int event, unsigned path_arguments)
{
    LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = path_arguments);
    int link = bpf_link_create(copier->path_program, event, BPF_PERF_EVENT, &options);
    if (link < 0)
        return errno;
    vector_push(&copier->links, link);
    return 0;
}

int copier_doorbell(const Copier *copier)
{
    return bpf_map__fd(map_named(copier, "doorbell"));
}

void copier_answer_doorbell(Copier *copier)
{
    ring_buffer__consume(copier->doorbell);
}

static const void *slot_at(const Copier *copier, uint64_t count)
{
    return copier->slots + (size_t)stack_ring_slot(copier->ring, count) * SLOT_SIZE;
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
    copier->ring = &copier->rings[cpu];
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
    const CopyHead *best = NULL;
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
                  registers_have(&registers, arch->sp) ? &registers.value[arch->sp] : NULL);
    sample->stack.is_cut_at_limit |= head ? head->is_cut_at_limit : !sample->stack.count;
    if (!head)
        return;
    sample->stack.lacked_room = head->lacked_room;
    copier->pieces.count = 0;
    if (sample->stack.count)
        vector_push(&copier->pieces, sample->stack.pieces[0]);
    for (uint32_t page = 0; page < head->page_count; page++) {
        StackPiece piece = {head->addresses[page],
                            {slot_at(copier, copier->position + 1 + page), head->sizes[page]}};
        StackPiece *last = page ? &vector_last(&copier->pieces) : NULL;
        if (last && last->address + last->bytes.size == piece.address &&
            last->bytes.data + last->bytes.size == piece.bytes.data)
            last->bytes.size += piece.bytes.size;
        else
            vector_push(&copier->pieces, piece);
    }
    sample->stack.pieces = copier->pieces.items;
    sample->stack.count = (uint32_t)copier->pieces.count;
    copier->position += 1 + head->page_count;
}

uint64_t copier_dropped(const Copier *copier)
{
    uint64_t total = 0;
    for (uint32_t cpu = 0; cpu < copier->ring_count; cpu++)
        total += __atomic_load_n(&copier->rings[cpu].dropped, __ATOMIC_RELAXED);
    return total;
}
