/* Waits from BPF, with kernel stacks, wakers, and every wait for a CPU. See capture/waits.bpf.c. */
#pragma once

#include "capture/side_source.h"

[[nodiscard]] Error *wait_tracer_create(const IdList *cpus, size_t ring_size, uint64_t period_ns,
                                        SideSource **source);
