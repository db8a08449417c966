/* Settles exactly which events to open, by trying them on sear itself.
 * Kernels refuse the same thing with many different errors, so nothing is deduced from versions. */
#pragma once

#include "capture/options.h"

typedef struct Plan {
    EventSpecList events;           /* with complete attributes */
    struct perf_event_attr tracker; /* takes no samples, and reports tasks and mappings */
    size_t sample_size;             /* the most room that one takes in a ring */
    uint64_t bytes_per_second;      /* the most for one CPU; 0 if events can come at any rate */
} Plan;

/* Whatever it settles for, short of what was asked, is explained in `notices`. */
MUST_USE Error *plan_init(Plan *plan, const CaptureOptions *options, StringList *notices);
void plan_deinit(Plan *plan);
