/* Turns one event that was asked for into one that this machine will sample. */
#pragma once

#include "capture/options.h"

typedef struct Settling {
    const CaptureOptions *options;
    uint64_t frequency_hz;
    struct perf_event_attr common; /* what every event shares */
    /* What had to be given up, for any event so far: */
    bool skips_kernel, lacks_lbr, lacks_branches;
} Settling;

/* Completes the attributes. Gives 0, or the errno of the last refusal. */
int settle_event(Settling *settling, EventSpec *spec);
