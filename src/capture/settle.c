#include "capture/settle.h"

#include "arch/arch.h"
#include "kernel/perf_event.h"

#include <errno.h>

enum { SHORTEST_CLOCK_PERIOD_NS = 10000 };

static void set_common(struct perf_event_attr *attr, const struct perf_event_attr *common)
{
    attr->sample_type = common->sample_type | PERF_SAMPLE_IP |
                        (attr->type == PERF_TYPE_TRACEPOINT ? PERF_SAMPLE_RAW : 0);
    attr->read_format = common->read_format;
    attr->sample_id_all = attr->use_clockid = attr->disabled = true;
    attr->clockid = common->clockid;
    attr->enable_on_exec = common->enable_on_exec;
}

static void set_rate(struct perf_event_attr *attr, const Settling *settling)
{
    const CaptureOptions *options = settling->options;
    bool wants_each = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
    if (!attr->sample_period) {
        attr->freq = !options->period && (options->frequency_hz || !wants_each);
        attr->sample_period = attr->freq ? settling->frequency_hz : MAX(options->period, 1);
    }
    /* Asked for a fixed period too, the kernel would sample a software event every time. */
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    else if (event_is_clock(attr))
        attr->sample_period = MAX(attr->sample_period, SHORTEST_CLOCK_PERIOD_NS);
}

static void set_stacks(struct perf_event_attr *attr, StackMode mode, uint32_t copy_size)
{
    if (mode == STACKS_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->exclude_callchain_user = mode != STACKS_FRAME_POINTERS;
    if (mode == STACKS_LBR) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
                                   PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES;
    } else if (mode == STACKS_WHOLE) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = arch_native()->perf_mask;
        attr->sample_stack_user = copy_size ? copy_size : LARGEST_STACK_COPY;
    }
}

static void set_extras(const CaptureOptions *options, EventSpec *spec)
{
    struct perf_event_attr *attr = &spec->attr;
    if (spec->wants_registers || (options->accesses && event_is_clock(attr))) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = arch_native()->perf_mask;
    } else if (options->accesses) {
        attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
    }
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

/* ENODATA says that all it lacks is its group's leader. */
static int try_alone(const EventSpec *spec)
{
    int refusal = perf_event_try(&spec->attr);
    return refusal == ENODATA && spec->follows_leader ? 0 : refusal;
}

static int try_with(const Settling *settling, EventSpec *spec, StackMode mode,
                    uint64_t branch_filter)
{
    struct perf_event_attr *attr = &spec->attr, asked = *attr;
    set_common(attr, &settling->common);
    set_rate(attr, settling);
    set_stacks(attr, spec->wants_no_stack ? STACKS_NONE : mode, settling->options->stack_copy_size);
    set_extras(settling->options, spec);
    if (branch_filter) {
        attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = branch_filter;
    }
    if (spec->wants_best_precision && attr->type != PERF_TYPE_SOFTWARE)
        attr->precise_ip = 3;
    /* Closing a tracepoint waits for RCU, and there is nothing to concede on one anyway. */
    if (attr->type == PERF_TYPE_TRACEPOINT && !attr->branch_sample_type)
        return 0;
    int refusal;
    while ((refusal = try_alone(spec)) && concede(spec, refusal)) {
    }
    if (refusal)
        *attr = asked;
    return refusal;
}

int settle_event(Settling *settling, EventSpec *spec)
{
    const CaptureOptions *options = settling->options;
    int refusal = try_with(settling, spec, options->stacks, options->branch_filter);
    if (refusal && (options->stacks == STACKS_LBR || options->branch_filter)) {
        refusal = try_with(settling, spec,
                           options->stacks == STACKS_LBR ? STACKS_WHOLE : options->stacks, 0);
        settling->lacks_lbr |= !refusal && options->stacks == STACKS_LBR;
        settling->lacks_branches |= !refusal && options->branch_filter;
    }
    if (!refusal && spec->attr.exclude_kernel && !spec->chose_privilege) {
        event_spec_mark_user_only(spec);
        settling->skips_kernel = true;
    }
    return refusal;
}
