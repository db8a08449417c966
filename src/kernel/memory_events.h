/* The hardware that samples loads and stores with their addresses: Intel's PEBS and AMD's IBS. */
#pragma once

#include "arch/operand.h"
#include "kernel/event_spec.h"

typedef struct MemorySampling {
    unsigned skipped;       /* ACCESS_READS, ACCESS_WRITES or neither */
    uint32_t least_latency; /* in cycles; 0 for the usual */
} MemorySampling;

/* Appends nothing where there is no such hardware. */
[[nodiscard]] Error *memory_events_add(EventSpecList *specs, const MemorySampling *sampling,
                                       const char *pmu_directory, StringList *notices);
