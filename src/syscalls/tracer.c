/* The BPF source of calls, from sear's side. */
#include "base/clock.h"
#include "capture/stack_rings.h"
#include "kernel/procfs.h"
#include "syscalls/open_call.h"
#include "syscalls/source.h"

#include <errno.h>
#include <sys/mman.h>

alignas(8) static const uint8_t bpf_image[] = {
#embed "calls.bpf.elf"
};

enum {
    USUAL_RING_SIZE = 8 << 20,
    MOST_FOR_ALL_RINGS = 256 << 20,
    WAKE_AT = 256 << 10,
    SURVEY_MS = 250
};

typedef struct Tracer {
    SideSource side;
    CallSource source;
    const Catalog *catalog;
    StackRings rings;
    struct perf_buffer *output; /* null where calls come with their stacks, or not at all */
    CallSettings *settings;
    BpfLinks links;
    uint64_t survey_due_ns;

    /* The drain thread's. */
    EventSink sink;
    uint64_t lost;
} Tracer;

static Tracer *tracer_of(CallSource *source)
{
    return (Tracer *)((char *)source - offsetof(Tracer, source));
}

static enum bpf_perf_event_ret take_plain(void *context, int cpu, struct perf_event_header *header)
{
    const Tracer *tracer = context;
    if (header->type != PERF_RECORD_SAMPLE)
        return LIBBPF_PERF_EVENT_CONT;
    CallRecord record; /* The kernel's 32-bit size leaves the call out of line. */
    memcpy(&record.call, (const uint32_t *)(header + 1) + 1,
           MIN(header->size - sizeof *header - 4, sizeof record - offsetof(CallRecord, call)));
    Event event = call_event(tracer->catalog, &record.call, tracer->side.event_index);
    event.sample.cpu = (uint32_t)cpu;
    event_sink_send(tracer->sink, &event);
    return LIBBPF_PERF_EVENT_CONT;
}

static void send_with_stack(const Tracer *tracer, const CallRecord *record, StackCopy stack,
                            EventSink sink)
{
    Event event = call_event(tracer->catalog, &record->call, tracer->side.event_index);
    uint64_t registers[REGISTER_COUNT];
    if (tracer->settings->takes_stacks)
        side_source_add_stack(&event.sample, (const uint64_t *)record->registers, stack, registers);
    event_sink_send(sink, &event);
}

static void take_stacked(void *context, const void *record, StackCopy stack)
{
    const Tracer *tracer = context;
    send_with_stack(tracer, record, stack, tracer->sink);
}

static uint64_t collect(SideSource *side, EventSink sink)
{
    Tracer *tracer = (Tracer *)side;
    tracer->sink = sink;
    if (tracer->output)
        perf_buffer__consume(tracer->output);
    stack_rings_collect(&tracer->rings, take_stacked, tracer);
    side_source_send_posted(side, sink);
    uint64_t lost = __atomic_load_n(&tracer->settings->lost, __ATOMIC_RELAXED);
    if (lost > tracer->lost)
        event_sink_send(sink, &(Event){EVENT_LOST, .lost_count = lost - tracer->lost});
    tracer->lost = lost;
    return UINT64_MAX;
}

static void adopt(SideSource *side, uint32_t id, Adoption how)
{
    Tracer *tracer = (Tracer *)side;
    tracer->settings->adopts_alone = how == ADOPT_THREAD;
    tracer->settings->adopts_at_exec = how == ADOPT_AT_EXEC;
    bpf_visit_task(tracer->rings.object, "sear_adopt", id, how == ADOPT_THREAD);
}

static void survey(Tracer *tracer)
{
    AUTO_FCLOSE FILE *output = tracer->settings->shows
                                   ? bpf_walk_tasks(tracer->rings.object, "sear_survey", 0, 0)
                                   : nullptr;
    for (CallRecord record;
         output && fread(&record, offsetof(CallRecord, copies), 1, output) == 1;) {
        open_call_add_copies(&record, tracer->settings);
        AUTO(still_copy_deinit) StillCopy copy = {};
        if (tracer->settings->takes_stacks)
            still_copy_read(&copy, &tracer->side, record.call.pid, record.call.tid,
                            record.registers[arch_native()->saved.sp], record.stack_top);
        send_with_stack(tracer, &record, still_copy_lend(&copy),
                        (EventSink){side_source_post, &tracer->side});
    }
}

static void tend(SideSource *side)
{
    Tracer *tracer = (Tracer *)side;
    if (clock_ns(CLOCK_MONOTONIC) < tracer->survey_due_ns)
        return;
    survey(tracer);
    tracer->survey_due_ns = clock_ns(CLOCK_MONOTONIC) + SURVEY_MS * NS_PER_MS;
}

/* The kernel skips a program that is already running on that CPU, as after a preemption. */
static uint64_t skipped_runs(const Tracer *tracer, const char *program)
{
    struct bpf_prog_info info = {};
    bpf_obj_get_info_by_fd(bpf_program_named(tracer->rings.object, program), &info,
                           &(uint32_t){sizeof info});
    return info.recursion_misses;
}

static void finish(SideSource *side)
{
    Tracer *tracer = (Tracer *)side;
    bpf_links_close(&tracer->links);
    tracer->settings->is_closing = true;
    survey(tracer);
    uint64_t skipped = skipped_runs(tracer, "sear_return");
    __atomic_fetch_add(&tracer->settings->lost, tracer->settings->shows ? skipped : 0,
                       __ATOMIC_RELAXED);
    tracer->settings->uncounted += skipped;
}

static void take_totals(CallSource *source, CallTotals *totals)
{
    const Tracer *tracer = tracer_of(source);
    *totals = (CallTotals){.uncounted = tracer->settings->uncounted};
    for (int are_errors = 0; are_errors < 2; are_errors++) {
        int map = bpf_object__find_map_fd_by_name(tracer->rings.object,
                                                  are_errors ? "error_counts" : "tallies");
        for (TallyKey key, *last = nullptr; bpf_map_get_next_key(map, last, &key) == 0;
             last = &key) {
            TallyRow row = {key, .sums = are_errors ? nullptr : NEW(CallTally)};
            bpf_map_lookup_elem(map, &key, are_errors ? (void *)&row.count : row.sums);
            vector_push(&totals->rows, row);
        }
    }
}

static void destroy(CallSource *source)
{
    Tracer *tracer = tracer_of(source);
    bpf_links_close(&tracer->links);
    if (tracer->settings)
        munmap(tracer->settings, sizeof *tracer->settings);
    perf_buffer__free(tracer->output);
    stack_rings_deinit(&tracer->rings);
    side_source_deinit(&tracer->side);
    free(tracer);
}

static Error *open_output(Tracer *tracer, size_t wanted, size_t cpu_count)
{
    size_t pages = 1, page_size = (size_t)getpagesize();
    while (pages * page_size <
           (wanted ? wanted : MIN(USUAL_RING_SIZE, MOST_FOR_ALL_RINGS / cpu_count)))
        pages *= 2;
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_BPF_OUTPUT,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_RAW,
                                   .watermark = true,
                                   .wakeup_watermark =
                                       (uint32_t)MIN(WAKE_AT, pages * page_size / 2)};
    tracer->output =
        perf_buffer__new_raw(bpf_object__find_map_fd_by_name(tracer->rings.object, "output"), pages,
                             &attr, take_plain, tracer, nullptr);
    return tracer->output ? nullptr : error_system(errno, "cannot get its buffers");
}

static Error *load(Tracer *tracer, const CallSettings *settings, size_t ring_size)
{
    static const char *const programs[] = {"sear_fork", "sear_exec", "sear_enter", "sear_return"};
    AUTO_VECTOR IdList cpus = {}, none = {};
    TRY(procfs_present_cpus(&cpus));
    TRY(stack_rings_init(&tracer->rings, bpf_open_embedded(ARRAY_BYTES(bpf_image)),
                         settings->takes_stacks ? &cpus : &none, ring_size));
    tracer->settings =
        bpf_share_map(tracer->rings.object, "settings", sizeof *settings, PROT_READ | PROT_WRITE);
    if (!tracer->settings)
        return error_system(errno, "cannot map its settings");
    *tracer->settings = *settings;
    tracer->settings->own_pid = (uint32_t)getpid();
    if (settings->shows && !settings->takes_stacks)
        TRY(open_output(tracer, ring_size, cpus.count));
    tracer->side.doorbell = tracer->output ? perf_buffer__epoll_fd(tracer->output)
                                           : stack_rings_doorbell(&tracer->rings);
    array_each(program, programs)
        if (!bpf_attach_raw(tracer->rings.object, *program, nullptr, &tracer->links))
            return error_system(errno, "cannot attach to system calls");
    return bpf_visit_task(tracer->rings.object, "sear_adopt", (uint32_t)getpid(), false)
               ? nullptr
               : error_system(errno, "cannot list tasks");
}

Error *call_tracer_create(const Catalog *catalog, const CallSettings *settings,
                          RecorderOptions *recorder, CallSource **source)
{
    Tracer *tracer = NEW(Tracer);
    *tracer = (Tracer){{.adopt = adopt,
                        .tend = tend,
                        .finish = finish,
                        .collect = collect,
                        .lock = PTHREAD_MUTEX_INITIALIZER},
                       {take_totals, destroy},
                       .catalog = catalog};
    Error *error = load(tracer, settings, recorder->capture.ring_size);
    if (error) {
        destroy(&tracer->source);
        return error;
    }
    tracer->side.object = tracer->rings.object;
    recorder->capture.side = &tracer->side;
    *source = &tracer->source;
    return nullptr;
}
