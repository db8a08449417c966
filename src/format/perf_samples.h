/* Takes the events of a perf.data file in time order, and adds its samples to a profile. */
#pragma once

#include "event/order.h"
#include "format/perf_header.h"
#include "resolve/builder.h"
#include "resolve/resolver.h"

typedef struct PerfSamples {
    PerfHeader *header;
    Resolver resolver;
    Builder builder;
    IdList event_of_attr;
    Map counts;             /* by id: the last value read, plus one */
    Map deferred;           /* by thread: a Batch of samples that wait for their user frames */
    uint64_t reported_lost; /* by perf's own summary, which repeats the other losses */
} PerfSamples;

void perf_samples_init(PerfSamples *samples, PerfHeader *header, const DebugSearch *search);
void perf_samples_deinit(PerfSamples *samples);

/* An EventSink's function. */
void perf_samples_accept(void *samples, const Event *event);

void perf_samples_finish(PerfSamples *samples);
