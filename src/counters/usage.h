/* The events that can be had without a counter: from the clock, and from getrusage. */
#pragma once

#include "kernel/event_spec.h"

#include <sys/resource.h>

/* False if it is not one of them, or needs a `usage` that is null. */
bool usage_value(const struct perf_event_attr *attr, uint64_t elapsed_ns,
                 const struct rusage *usage, double *value);

/* Whether it happens only in the kernel, so that counting it in user space would say nothing. */
bool usage_is_kernels_alone(const struct perf_event_attr *attr);
