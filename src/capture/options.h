/* What to watch, and how. Zero is the default for every field. */
#pragma once

#include "capture/target.h"
#include "kernel/memory_events.h"

enum { DEFAULT_FREQUENCY_HZ = 999, ACCESS_FREQUENCY_HZ = 3999, LARGEST_STACK_COPY = 65528 };

typedef enum StackMode { STACKS_WHOLE, STACKS_FRAME_POINTERS, STACKS_LBR, STACKS_NONE } StackMode;

typedef enum AccessMode { ACCESSES_NONE, ACCESSES_BEST, ACCESSES_ESTIMATED } AccessMode;

typedef struct CaptureOptions {
    Target target;
    EventSpecList events;
    uint64_t frequency_hz, period; /* at most one is set */
    StackMode stacks;
    uint32_t stack_copy_size; /* asks for perf's own copy, and no BPF */
    uint64_t branch_filter;   /* PERF_SAMPLE_BRANCH_* bits; 0 to record no branches */
    size_t ring_size;
    size_t usual_stack_ring_size; /* for BPF's copies, if `ring_size` is 0; may be 0 too */
    uint64_t delay_ms;
    bool records_waits, traces_calls;
    struct SideSource *side; /* borrowed; may be null */
    AccessMode accesses;
    MemorySampling memory;
} CaptureOptions;

static inline void capture_options_deinit(CaptureOptions *options)
{
    target_deinit(&options->target);
    event_specs_deinit(&options->events);
}
