/* What to watch, and how. Zero is the default for every field. */
#pragma once

#include "kernel/event_spec.h"

enum { DEFAULT_FREQUENCY_HZ = 999, LARGEST_STACK_COPY = 65528 };

typedef enum StackMode { STACKS_WHOLE, STACKS_FRAME_POINTERS, STACKS_NONE } StackMode;

typedef struct Target {
    uint32_t child; /* a command that is yet to exec */
    IdList pids;    /* running processes, with their descendants */
} Target;

typedef struct CaptureOptions {
    Target target;
    EventSpecList events;
    uint64_t frequency_hz, period; /* at most one is set */
    StackMode stacks;
    uint32_t stack_copy_size;
    size_t ring_size;
} CaptureOptions;

static inline void capture_options_deinit(CaptureOptions *options)
{
    vector_free(&options->target.pids);
    event_specs_deinit(&options->events);
}
