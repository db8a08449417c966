#include "capture/plan.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "capture/settle.h"
#include "capture/wait_tracer.h"
#include "kernel/event_parser.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <inttypes.h>

enum { SAMPLE_OVERHEAD = 1024, SHORTEST_WAIT_PERIOD_NS = 100000 };

static struct perf_event_attr tracker_for(const Target *target)
{
    return (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type =
            PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .disabled = true,
        .enable_on_exec = target->child != 0,
        .exclude_kernel = true,
        .exclude_hv = true,
        .sample_id_all = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
        .ksymbol = true,
    };
}

static uint64_t allowed_frequency(const CaptureOptions *options, StringList *notices)
{
    uint64_t wanted = options->frequency_hz ? options->frequency_hz
                      : options->accesses   ? ACCESS_FREQUENCY_HZ
                                            : DEFAULT_FREQUENCY_HZ;
    uint64_t most = (uint64_t)procfs_setting("perf_event_max_sample_rate", 100000);
    if (wanted > most && wanted != UINT64_MAX && !options->period)
        vector_push(notices, string_format("sampling at %" PRIu64 " Hz, not %" PRIu64
                                           ": that is kernel.perf_event_max_sample_rate",
                                           most, wanted));
    return MIN(wanted, most);
}

static Settling begin_settling(const Plan *plan, const CaptureOptions *options, StringList *notices)
{
    Settling settling = {options, allowed_frequency(options, notices), .common = plan->tracker};
    settling.common.enable_on_exec &= !options->delay_ms;
    /* Since Linux 6.0 an event can be asked how many samples it lost, even those at the very end.
     */
    settling.common.read_format |= PERF_FORMAT_LOST;
    if (perf_event_try(&settling.common) != 0)
        settling.common.read_format = plan->tracker.read_format;
    return settling;
}

static bool needs_counter(const EventSpec *spec)
{
    uint32_t type = spec->attr.type;
    return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

static Error *refusal_of(const EventSpec *spec, int number, const Target *target)
{
    if (target->is_everything)
        return perf_event_error(number, spec->name, PERF_SCOPE_MACHINE);
    return perf_event_error(number, spec->name,
                            spec->chose_privilege && !spec->attr.exclude_kernel ? PERF_SCOPE_KERNEL
                                                                                : PERF_SCOPE_USER);
}

static void adopt(Plan *plan, EventSpec *spec)
{
    vector_push(&plan->events,
                (PlannedEvent){*spec, .tracepoint = spec->format ? tracepoint_create(spec->format)
                                                                 : nullptr});
    *spec = (EventSpec){};
}

/* Counters are missing on most virtual machines, with any of several errors. So their events are
 * left out and listed in `missing`; and time is sampled in place of cycles, or of nothing. */
static Error *settle_all(Plan *plan, Settling *settling, EventSpecList *specs, Buffer *missing)
{
    const EventSpec *replaced = nullptr;
    bool has_lost_leader = false, has_clock = false;
    vector_each(spec, specs) {
        int refusal = settle_event(settling, spec);
        has_lost_leader &= spec->follows_leader;
        if (!refusal) {
            spec->follows_leader &= !has_lost_leader;
            has_lost_leader = false;
            has_clock |= event_is_clock(&spec->attr);
            adopt(plan, spec);
            continue;
        }
        if (!needs_counter(spec) && (!settling->options->accesses || event_is_clock(&spec->attr)))
            return refusal_of(spec, refusal, &settling->options->target);
        has_lost_leader |= !spec->follows_leader;
        buffer_format(missing, "%s%s", missing->count ? ", " : "", spec->name);
        replaced = !replaced || event_follows_cpu_time(&spec->attr) ? spec : replaced;
    }
    if (!replaced || has_clock || (plan->events.count && !event_follows_cpu_time(&replaced->attr)))
        return nullptr;
    AUTO(event_specs_deinit) EventSpecList clock = {};
    TRY(event_parser_parse(&clock,
                           replaced->attr.exclude_kernel ? "cpu-clock:u"
                           : replaced->attr.exclude_user ? "cpu-clock:k"
                                                         : "cpu-clock",
                           PMU_DIRECTORY));
    return settle_all(plan, settling, &clock, missing);
}

static void explain(const Plan *plan, const Settling *settling, Buffer *missing,
                    StringList *notices)
{
    AUTO_VECTOR Buffer line = {};
    if (missing->count)
        buffer_format(&line, "; this machine cannot sample %s", buffer_string(missing));
    if (settling->skips_kernel)
        buffer_format(&line, "; user space only (kernel.perf_event_paranoid is %ld)",
                      procfs_setting("perf_event_paranoid", 2));
    if (settling->lacks_lbr)
        buffer_format(&line, "; there are no LBR call stacks here, so stacks are unwound");
    if (settling->lacks_branches)
        buffer_format(&line, "; branches cannot be recorded here");
    if (line.count)
        vector_push(notices, string_format("sampling %s%s:%s", vector_last(&plan->events).spec.name,
                                           plan->events.count > 1 ? " and others" : "",
                                           buffer_string(&line) + 1));
}

/* A program on a tracepoint runs for every task on the machine, so those keep perf's own copy. */
static bool can_take_bpf_stacks(const PlannedEvent *event, const CaptureOptions *options)
{
    return event->spec.attr.sample_stack_user && !options->stack_copy_size &&
           event->spec.attr.type != PERF_TYPE_TRACEPOINT;
}

static unsigned paths_to_copy(const PlannedEvent *event)
{
    return event->tracepoint ? tracepoint_path_arguments(event->tracepoint) : 0;
}

static void use_bpf_if_permitted(Plan *plan, const CaptureOptions *options, StringList *notices)
{
    CopierOptions copying = {
        &plan->cpus, options->ring_size ? options->ring_size : options->usual_stack_ring_size,
        false};
    bool copies_stacks = false;
    vector_each(event, &plan->events) {
        copies_stacks |= can_take_bpf_stacks(event, options);
        copying.copies_paths |= paths_to_copy(event) != 0;
    }
    if (!(copies_stacks || copying.copies_paths) || !bpf_is_permitted())
        return;
    Error *error = copier_create(&copying, &plan->copier);
    if (error) {
        vector_push(notices,
                    string_format("not using BPF, so at most 64 KB of a stack is copied: %s",
                                  error->message));
        error_destroy(error);
        return;
    }
    vector_each(event, &plan->events) {
        event->bpf_paths = paths_to_copy(event);
        event->has_bpf_stacks = can_take_bpf_stacks(event, options);
        if (event->has_bpf_stacks) {
            event->spec.attr.sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
            event->spec.attr.sample_stack_user = 0;
        }
    }
}

static void plan_waits(Plan *plan, const CaptureOptions *options, uint64_t frequency_hz,
                       StringList *notices)
{
    plan->wait_period_ns = MAX(NS_PER_SECOND / frequency_hz, SHORTEST_WAIT_PERIOD_NS);
    Error *error = bpf_is_permitted() ? wait_tracer_create(&plan->cpus, options->ring_size,
                                                           plan->wait_period_ns, &plan->side)
                                      : nullptr;
    if (error)
        vector_push(notices, string_format("not using BPF for waits: %s", error->message));
    error_destroy(error);
    plan->polls_waits = !plan->side;
}

static void plan_scripts(Plan *plan)
{
    plan->interpreters = interpreters_create();
    if (plan->copier)
        interpreters_serve(plan->interpreters, copier_rings(plan->copier)->object);
    if (plan->side && plan->side->object)
        interpreters_serve(plan->interpreters, plan->side->object);
    if (plan->side)
        plan->side->interpreters = plan->interpreters;
}

static void estimate_flow(Plan *plan)
{
    bool is_bounded = true;
    vector_each(event, &plan->events) {
        const struct perf_event_attr *attr = &event->spec.attr;
        size_t size = MIN(attr->sample_stack_user + SAMPLE_OVERHEAD, (size_t)UINT16_MAX);
        plan->sample_size = MAX(plan->sample_size, size);
        /* For anything but a clock the kernel only aims at a frequency, and overshoots it. */
        is_bounded &= event_is_clock(attr);
        plan->bytes_per_second +=
            size * (attr->freq ? attr->sample_freq : 1 + NS_PER_SECOND / attr->sample_period);
    }
    plan->bytes_per_second *= is_bounded;
}

static Error *choose_events(CaptureOptions *options, StringList *notices)
{
    if (options->accesses == ACCESSES_BEST)
        TRY(memory_events_add(&options->events, &options->memory, PMU_DIRECTORY, notices));
    if (options->events.count)
        return nullptr;
    TRY(event_parser_parse(&options->events, options->accesses ? "cpu-clock" : "cycles",
                           PMU_DIRECTORY));
    options->events.items[0].wants_best_precision = true;
    return nullptr;
}

Error *plan_init(Plan *plan, CaptureOptions *options, StringList *notices)
{
    *plan = (Plan){.tracker = tracker_for(&options->target)};
    TRY(procfs_present_cpus(&plan->cpus));
    vector_each(cpu, &options->target.cpus)
        if (!id_list_contains(&plan->cpus, *cpu))
            return error_new("this machine has no CPU %u", *cpu);
    plan->side = options->side;
    plan->tracker.mmap = plan->tracker.mmap2 =
        !options->traces_calls || options->stacks != STACKS_NONE;
    if (!options->events.count && !options->side)
        TRY(choose_events(options, notices));
    plan->tracker.mmap_data = options->accesses != ACCESSES_NONE;
    Settling settling = begin_settling(plan, options, notices);
    AUTO_VECTOR Buffer missing = {};
    TRY(settle_all(plan, &settling, &options->events, &missing));
    /* Each of the kernel's units that a thread has events in adds to the cost of its switches. */
    if (plan->events.count && event_is_clock(&plan->events.items[0].spec.attr))
        plan->tracker.config = plan->events.items[0].spec.attr.config;
    explain(plan, &settling, &missing, notices);
    use_bpf_if_permitted(plan, options, notices);
    if (options->records_waits)
        plan_waits(plan, options, settling.frequency_hz, notices);
    if (options->stacks == STACKS_WHOLE)
        plan_scripts(plan);
    estimate_flow(plan);
    return nullptr;
}

void plan_deinit(Plan *plan)
{
    vector_each(event, &plan->events) {
        event_spec_deinit(&event->spec);
        tracepoint_destroy(event->tracepoint);
    }
    vector_free(&plan->events);
    vector_free(&plan->cpus);
    copier_destroy(plan->copier);
    if (plan->side && plan->side->destroy)
        plan->side->destroy(plan->side);
    interpreters_destroy(plan->interpreters);
}
