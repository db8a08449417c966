#include "capture/wait_tracer.h"

#include "arch/arch.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "base/map.h"
#include "capture/stack_rings.h"
#include "capture/wait_record.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

alignas(8) static const uint8_t bpf_image[] = {
#embed "waits.bpf.elf"
};

enum { USUAL_RING_SIZE = 4 << 20 };
enum { RECORDS_PER_PERIOD = 3, SHORTEST_PACING_MS = 20 };

typedef struct Tracer {
    SideSource source;
    StackRings rings;
    struct perf_buffer *knocker;
    WaitSettings *settings;
    BpfLinks links;
    uint64_t least_period_ns, cpu_count;

    /* The drain thread's. */
    EventSink sink;
    uint64_t dropped, paced_ns, records_since;
} Tracer;

static WaitClass class_of(const WaitRecord *record, const Arch *arch)
{
    bool is_users = record->facts.flags & RECORD_HAS_USER_STACK;
    if (!is_users)
        return record->facts.flags & RECORD_AWAITS_DEVICE ? WAIT_DISK : WAIT_OTHER;
    const __u64 *words = record->registers;
    return wait_classify(
        &(WaitCause){(int32_t)words[arch->saved.call],
                     {words[arch->saved.arguments[0]], words[arch->saved.arguments[1]]},
                     record->file_mode,
                     record->facts.flags & RECORD_AWAITS_DEVICE,
                     record->facts.flags & RECORD_UNINTERRUPTIBLE,
                     arch_saved_is_32_bit(arch, (const uint64_t *)words)});
}

static void send_part(const Tracer *tracer, const WaitRecord *record, const Wait *wait,
                      uint64_t weight_ns, StackCopy stack, EventSink sink)
{
    Event event = side_source_wait(&tracer->source, record->pid, record->tid, wait, weight_ns);
    event.time_ns = record->time_ns;
    SampleEvent *sample = &event.sample;
    uint64_t chain[1 + MOST_KERNEL_FRAMES] = {(uint64_t)PERF_CONTEXT_KERNEL},
                       registers[REGISTER_COUNT];
    size_t size = MIN((size_t)MAX(record->kernel_size, 0), sizeof record->kernel_frames);
    memcpy(chain + 1, record->kernel_frames, size);
    sample->callchain = (Bytes){(const uint8_t *)chain, sizeof *chain + size};
    sample->in_kernel = size > 0;
    sample->cpu = record->cpu;
    side_source_add_stack(sample, (const uint64_t *)record->registers, stack, registers);
    event_sink_send(sink, &event);
}

static void send_record(const Tracer *tracer, const WaitRecord *record, StackCopy stack,
                        EventSink sink)
{
    const WaitFacts *facts = &record->facts;
    Wait common = {.other_pid = facts->other_pid,
                   .has_no_user_stack = !(facts->flags & RECORD_HAS_USER_STACK)};
    memcpy(common.other_name, facts->other_name, sizeof common.other_name - 1);
    if (facts->flags & RECORD_IS_WAKER) {
        common.woken_tid = record->woken_tid;
        send_part(tracer, record, &common, 0, stack, sink);
        return;
    }
    const WaitPart *first = facts->blocked.ended_ns ? &facts->blocked : &facts->runnable;
    const WaitPart *last = facts->runnable.ended_ns ? &facts->runnable : &facts->blocked;
    for (const WaitPart *part = first; part && part->ended_ns;
         part = part == last ? nullptr : last) {
        Wait wait = common;
        wait.ended_ns = part->ended_ns;
        wait.length_ns = part->length_ns;
        wait.class = part == &facts->blocked ? class_of(record, arch_native()) : WAIT_FOR_CPU;
        wait.has_waker = part == &facts->blocked && facts->flags & RECORD_HAS_WAKER;
        wait.clipped = (part == first && facts->flags & RECORD_CLIPPED ? CLIPPED_AT_START : 0) |
                       (part == last && facts->flags & RECORD_IS_LAST ? CLIPPED_AT_END : 0);
        if (part->weight_ns)
            send_part(tracer, record, &wait, part->weight_ns, stack, sink);
    }
    if (facts->flags & RECORD_IS_LAST)
        event_sink_send(sink, &(Event){EVENT_THREAD_TIMES, record->pid, record->tid,
                                       .time_ns = record->time_ns, .times = &record->clock});
}

/* A thousand threads that each wait a millisecond at a time must cost no more than a few. */
static void pace(Tracer *tracer)
{
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), passed_ns = now_ns - tracer->paced_ns;
    uint64_t allowed = RECORDS_PER_PERIOD * tracer->cpu_count *
                           MAX(passed_ns, SHORTEST_PACING_MS * NS_PER_MS) /
                           tracer->least_period_ns +
                       1;
    uint64_t period_ns = tracer->settings->period_ns;
    if (tracer->records_since > 2 * allowed)
        period_ns = MIN(2 * period_ns, MAX(NS_PER_SECOND, tracer->least_period_ns));
    else if (passed_ns < SHORTEST_PACING_MS * NS_PER_MS)
        return;
    else if (tracer->records_since < allowed / 2)
        period_ns = MAX(period_ns / 2, tracer->least_period_ns);
    __atomic_store_n(&tracer->settings->period_ns, period_ns, __ATOMIC_RELAXED);
    tracer->paced_ns = now_ns;
    tracer->records_since = 0;
}

static void take_record(void *context, const void *page, StackCopy stack)
{
    Tracer *tracer = context;
    const WaitRecord *record = page;
    send_record(tracer, record, stack, tracer->sink);
    /* A longer period would not spare the records of threads that come and go. */
    tracer->records_since += MAX(record->facts.blocked.weight_ns,
                                 record->facts.runnable.weight_ns) >= tracer->least_period_ns;
}

static uint64_t collect(SideSource *source, EventSink sink)
{
    Tracer *tracer = (Tracer *)source;
    perf_buffer__consume(tracer->knocker);
    tracer->sink = sink;
    stack_rings_collect(&tracer->rings, take_record, tracer);
    side_source_send_posted(source, sink);
    uint64_t dropped = stack_rings_dropped(&tracer->rings);
    if (dropped > tracer->dropped)
        event_sink_send(sink, &(Event){EVENT_LOST, .lost_count = dropped - tracer->dropped});
    tracer->records_since += dropped - tracer->dropped;
    tracer->dropped = dropped;
    pace(tracer);
    return UINT64_MAX;
}

static bool next_record(FILE *output, WaitRecord *record)
{
    return output && fread(record, sizeof *record, 1, output) == 1;
}

static void adopt(SideSource *source, uint32_t id, Adoption how)
{
    Tracer *tracer = (Tracer *)source;
    tracer->settings->adopts_alone = how == ADOPT_THREAD;
    tracer->settings->adopts_at_exec = how == ADOPT_AT_EXEC;
    bpf_visit_task(tracer->rings.object, "sear_adopt", id, how == ADOPT_THREAD);
}

typedef struct StillStack {
    StillCopy copy;
    uint64_t since_ns;
    bool is_refused;
} StillStack;

static void read_open_waits(Tracer *tracer, Map *stacks)
{
    AUTO_FCLOSE FILE *output = bpf_walk_tasks(tracer->rings.object, "sear_survey", 0, 0);
    for (WaitRecord record; next_record(output, &record);) {
        if (!(record.facts.flags & RECORD_HAS_USER_STACK) || map_get(stacks, record.tid))
            continue;
        StillStack *stack = NEW(StillStack);
        uint64_t sp = record.registers[arch_native()->saved.sp];
        stack->since_ns = record.since_ns;
        stack->is_refused = still_copy_read(&stack->copy, &tracer->source, record.pid, record.tid,
                                            sp, record.stack_top) == EPERM;
        map_put_pointer(stacks, record.tid, stack);
    }
}

/* A stack counts only if its thread is seen in the same wait before and after it is read. */
static void finish(SideSource *source)
{
    Tracer *tracer = (Tracer *)source;
    AUTO(map_deinit) Map stacks = {};
    read_open_waits(tracer, &stacks);
    tracer->settings->is_closing = true;
    AUTO_FCLOSE FILE *output = bpf_walk_tasks(tracer->rings.object, "sear_survey", 0, 0);
    for (WaitRecord record; next_record(output, &record);) {
        const StillStack *stack = map_get_pointer(&stacks, record.tid);
        bool is_valid = stack && stack->since_ns == record.since_ns && !stack->is_refused;
        send_record(tracer, &record,
                    is_valid ? still_copy_lend(&stack->copy) : (StackCopy){.is_cut_at_limit = true},
                    (EventSink){side_source_post, source});
    }
    map_each(entry, &stacks) {
        still_copy_deinit(&((StillStack *)entry->pointer)->copy);
        free(entry->pointer);
    }
    bpf_links_close(&tracer->links);
}

static void destroy(SideSource *source)
{
    Tracer *tracer = (Tracer *)source;
    bpf_links_close(&tracer->links);
    if (tracer->settings)
        munmap(tracer->settings, sizeof *tracer->settings);
    perf_buffer__free(tracer->knocker);
    stack_rings_deinit(&tracer->rings);
    side_source_deinit(source);
    free(tracer);
}

static bool attach(Tracer *tracer, const char *program, const char *tracepoint)
{
    return bpf_attach_raw(tracer->rings.object, program, tracepoint, &tracer->links);
}

/* A perf ring wakes its reader through an interrupt to its own CPU. Nobody waits on these. */
static bool prepare_to_knock(Tracer *tracer)
{
    enum { PAGES = 16 };
    tracer->knocker =
        perf_buffer__new(bpf_object__find_map_fd_by_name(tracer->rings.object, "knocker"), PAGES,
                         nullptr, nullptr, nullptr, nullptr);
    return tracer->knocker && (attach(tracer, "sear_arrive", "irq_work_entry") ||
                               attach(tracer, "sear_arrive", "ipi_entry"));
}

static Error *load(Tracer *tracer, const IdList *cpus, size_t ring_size)
{
    static const char *const programs[] = {"sear_switch", "sear_waking", "sear_fork", "sear_exec",
                                           "sear_exit"};
    TRY(stack_rings_init(&tracer->rings, bpf_open_embedded(ARRAY_BYTES(bpf_image)), cpus,
                         ring_size ? ring_size : USUAL_RING_SIZE));
    tracer->settings = bpf_share_map(tracer->rings.object, "settings", sizeof(WaitSettings),
                                     PROT_READ | PROT_WRITE);
    if (!tracer->settings)
        return error_system(errno, "cannot map its settings");
    *tracer->settings = (WaitSettings){tracer->least_period_ns, .own_pid = (__u32)getpid()};
    bool is_attached = prepare_to_knock(tracer);
    array_each(program, programs)
        is_attached = is_attached && attach(tracer, *program, nullptr);
    return is_attached &&
                   bpf_visit_task(tracer->rings.object, "sear_adopt", (uint32_t)getpid(), false)
               ? nullptr
               : error_system(errno, "cannot attach to the scheduler");
}

Error *wait_tracer_create(const IdList *cpus, size_t ring_size, uint64_t period_ns,
                          SideSource **source)
{
    Tracer *tracer = NEW(Tracer);
    *tracer = (Tracer){{adopt, finish, destroy, collect, .lock = PTHREAD_MUTEX_INITIALIZER},
                       .least_period_ns = period_ns,
                       .cpu_count = cpus->count};
    Error *error = load(tracer, cpus, ring_size);
    if (error) {
        destroy(&tracer->source);
        return error;
    }
    tracer->source.doorbell = stack_rings_doorbell(&tracer->rings);
    tracer->source.object = tracer->rings.object;
    *source = &tracer->source;
    return nullptr;
}
