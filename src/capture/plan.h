/* Settles exactly which events to open, by trying them on sear itself.
 * Kernels refuse the same thing with many different errors, so nothing is deduced from versions. */
#pragma once

#include "capture/copier.h"
#include "capture/options.h"
#include "capture/side_source.h"
#include "event/tracepoint.h"

typedef struct PlannedEvent {
    EventSpec spec;         /* with complete attributes */
    Tracepoint *tracepoint; /* null for other events */
    bool has_bpf_stacks;
    unsigned bpf_paths; /* the arguments whose paths BPF copies */
} PlannedEvent;

typedef struct Plan {
    IdList cpus; /* every one that is there, online or not */
    VECTOR(PlannedEvent) events;
    struct perf_event_attr tracker; /* takes no samples, and reports tasks and mappings */
    Copier *copier;                 /* null where BPF is not used */
    uint64_t wait_period_ns;        /* 0 unless waits are recorded */
    bool polls_waits; /* for want of BPF. Their source then comes once there are rings. */
    SideSource *side;
    Interpreters *interpreters; /* null where stacks are not copied */
    size_t sample_size;         /* the most room that one takes in a ring */
    uint64_t bytes_per_second;  /* the most for one CPU; 0 if events can come at any rate */
} Plan;

/* Takes over the options' events. Whatever it settles for, short of what was asked, is explained
 * in `notices`. On failure it must still be deinitialised. */
[[nodiscard]] Error *plan_init(Plan *plan, CaptureOptions *options, StringList *notices);
void plan_deinit(Plan *plan);
