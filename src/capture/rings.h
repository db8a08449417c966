/* Two rings for each CPU, which every watched thread shares.
 *
 * Tasks and mappings have their own, so that a flood of samples cannot cost a library its name.
 * Each ring belongs to an idle event on sear itself, so it outlives any of the target's threads. */
#pragma once

#include "capture/plan.h"
#include "kernel/ring.h"

typedef struct CpuRings {
    uint32_t cpu;
    Ring samples, tasks;
    Ring switches; /* only where waits are polled for */
} CpuRings;

typedef VECTOR(CpuRings) Rings;

/* `size` is for each sample ring, or 0 to choose. They shrink evenly to fit locked memory. */
[[nodiscard]] Error *rings_init(Rings *rings, const Plan *plan, size_t size, StringList *notices);
void rings_deinit(Rings *rings);
