#include "capture/plan.h"

#include "arch/arch.h"
#include "base/clock.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <inttypes.h>

enum { SAMPLE_OVERHEAD = 1024, SHORTEST_CLOCK_PERIOD_NS = 10000 };

static void set_common(struct perf_event_attr *attr, const Target *target)
{
    attr->sample_type |=
        PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    attr->sample_id_all = true;
    attr->use_clockid = true;
    attr->clockid = CLOCK_MONOTONIC;
    attr->disabled = true;
    attr->inherit = true;
    attr->enable_on_exec = target->child != 0;
}

static void set_stacks(struct perf_event_attr *attr, const CaptureOptions *options)
{
    if (options->stacks == STACKS_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    if (options->stacks == STACKS_FRAME_POINTERS)
        return;
    attr->exclude_callchain_user = true;
    attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr->sample_regs_user = arch_native()->perf_mask;
    attr->sample_stack_user =
        options->stack_copy_size ? options->stack_copy_size : LARGEST_STACK_COPY;
}

static void set_rate(struct perf_event_attr *attr, uint64_t frequency_hz, uint64_t period)
{
    /* Given both, the kernel would sample a software event at its every occurrence. */
    if (period) {
        attr->sample_period = event_is_clock(attr) ? MAX(period, SHORTEST_CLOCK_PERIOD_NS) : period;
        return;
    }
    attr->freq = true;
    attr->sample_freq = frequency_hz;
    attr->sample_type |= PERF_SAMPLE_PERIOD;
}

static int probe(const struct perf_event_attr *attr)
{
    AUTO_CLOSE int descriptor = perf_event_open(attr, 0, -1, -1, 0);
    return descriptor < 0 ? errno : 0;
}

/* Gives up the next thing that may be the cause of `refusal`; false if nothing is left. */
static bool concede(EventSpec *spec, int refusal)
{
    struct perf_event_attr *attr = &spec->attr;
    if (perf_event_is_refusal(refusal) && !attr->exclude_kernel && !spec->chose_privilege)
        attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
    else if (spec->wants_best_precision && attr->precise_ip)
        attr->precise_ip--;
    else
        return false;
    return true;
}

static int settle(EventSpec *spec)
{
    if (spec->wants_best_precision && spec->attr.type != PERF_TYPE_SOFTWARE)
        spec->attr.precise_ip = 3;
    int refusal;
    while ((refusal = probe(&spec->attr)) && concede(spec, refusal)) {
    }
    return refusal;
}

static void replace_with_clock(EventSpec *spec)
{
    const char *privilege = !spec->chose_privilege      ? ""
                            : spec->attr.exclude_kernel ? ":u"
                            : spec->attr.exclude_user   ? ":k"
                                                        : "";
    free(spec->name);
    spec->name = string_format("cpu-clock%s", privilege);
    spec->attr.type = PERF_TYPE_SOFTWARE;
    spec->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    spec->attr.precise_ip = 0;
    spec->wants_best_precision = false;
}

typedef struct Concessions {
    bool uses_clock, skips_kernel;
} Concessions;

static Error *settle_event(EventSpec *spec, Concessions *concessions)
{
    struct perf_event_attr asked = spec->attr;
    int refusal = settle(spec);
    if (refusal && event_follows_cpu_time(&spec->attr) && !event_is_clock(&spec->attr)) {
        spec->attr = asked;
        replace_with_clock(spec);
        concessions->uses_clock = true;
        refusal = settle(spec);
    }
    if (refusal)
        return perf_event_error(refusal, spec->name,
                                spec->attr.exclude_kernel ? PERF_SCOPE_USER : PERF_SCOPE_KERNEL);
    if (spec->attr.exclude_kernel && !spec->chose_privilege) {
        AUTO_FREE char *name = spec->name;
        spec->name = string_format("%s%su", name, strchr(name, ':') ? "" : ":");
        concessions->skips_kernel = true;
    }
    return NULL;
}

static void explain(const Plan *plan, Concessions concessions, StringList *notices)
{
    if (!concessions.uses_clock && !concessions.skips_kernel)
        return;
    AUTO_FREE char *kernel = string_format("user space only (kernel.perf_event_paranoid is %ld)",
                                           procfs_setting("perf_event_paranoid", 2));
    vector_push(notices,
                string_format("sampling %s: %s%s%s", plan->events.items[0].name,
                              concessions.uses_clock ? "this machine cannot sample cycles" : "",
                              concessions.uses_clock && concessions.skips_kernel ? "; " : "",
                              concessions.skips_kernel ? kernel : ""));
}

static uint64_t allowed_frequency(const CaptureOptions *options, StringList *notices)
{
    uint64_t wanted = options->frequency_hz ? options->frequency_hz : DEFAULT_FREQUENCY_HZ;
    uint64_t most = (uint64_t)procfs_setting("perf_event_max_sample_rate", 100000);
    if (wanted > most && wanted != UINT64_MAX && !options->period)
        vector_push(notices, string_format("sampling at %" PRIu64 " Hz, not %" PRIu64
                                           ": that is kernel.perf_event_max_sample_rate",
                                           most, wanted));
    return MIN(wanted, most);
}

static void init_tracker(Plan *plan, const Target *target)
{
    plan->tracker = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
        .exclude_kernel = true,
        .exclude_hv = true,
        .mmap = true,
        .mmap2 = true,
        .comm = true,
        .comm_exec = true,
        .task = true,
    };
    set_common(&plan->tracker, target);
}

/* Since Linux 6.0 an event can be asked how many samples it lost, even those at the very end. */
static uint64_t lost_count_format(const Plan *plan)
{
    struct perf_event_attr attr = plan->tracker;
    attr.read_format = PERF_FORMAT_LOST;
    return probe(&attr) == 0 ? PERF_FORMAT_LOST : 0;
}

static void estimate_flow(Plan *plan)
{
    bool is_bounded = true;
    vector_each(spec, &plan->events) {
        const struct perf_event_attr *attr = &spec->attr;
        size_t size = MIN(attr->sample_stack_user + SAMPLE_OVERHEAD, (size_t)UINT16_MAX);
        plan->sample_size = MAX(plan->sample_size, size);
        /* For anything but a clock the kernel only aims at a frequency, and overshoots it. */
        is_bounded &= event_is_clock(attr);
        plan->bytes_per_second +=
            size * (attr->freq ? attr->sample_freq : 1 + NS_PER_SECOND / attr->sample_period);
    }
    plan->bytes_per_second *= is_bounded;
}

Error *plan_init(Plan *plan, const CaptureOptions *options, StringList *notices)
{
    *plan = (Plan){0};
    init_tracker(plan, &options->target);
    vector_each(spec, &options->events) {
        vector_push(&plan->events, *spec);
        vector_last(&plan->events).name = string_copy(spec->name);
    }
    if (!plan->events.count) {
        TRY(event_specs_parse(&plan->events, "cycles"));
        plan->events.items[0].wants_best_precision = true;
    }
    uint64_t frequency_hz = allowed_frequency(options, notices);
    uint64_t read_format = lost_count_format(plan);
    Concessions concessions = {0};
    vector_each(spec, &plan->events) {
        struct perf_event_attr *attr = &spec->attr;
        attr->sample_type |= PERF_SAMPLE_IP;
        attr->read_format = read_format;
        set_common(attr, &options->target);
        set_stacks(attr, options);
        set_rate(attr, frequency_hz, options->period);
        TRY(settle_event(spec, &concessions));
    }
    estimate_flow(plan);
    explain(plan, concessions, notices);
    return NULL;
}

void plan_deinit(Plan *plan)
{
    event_specs_deinit(&plan->events);
}
