/* A look at a blocked thread from outside, as any user may take. The thread is not disturbed. */
#pragma once

#include "arch/arch.h"
#include "capture/side_source.h"

/* A zeroed one has seen nothing. */
typedef struct Glimpse {
    uint64_t ended_ns; /* it is true only if the thread had not run again by then */
    WaitClass class;
    bool is_refused;
    uint64_t register_mask,
        registers[REGISTER_COUNT]; /* the few that /proc shows, as perf has them */
    StillCopy stack;
} Glimpse;

/* False if the thread is not blocked after all. */
bool glimpse_take(Glimpse *glimpse, SideSource *source, uint32_t pid, uint32_t tid);
void glimpse_deinit(Glimpse *glimpse);

/* Lends it to a sample. */
void glimpse_lend(const Glimpse *glimpse, SampleEvent *sample);
