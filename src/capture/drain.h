/* The thread that empties the rings.
 *
 * A ring holds only a few dozen stack copies, so this thread does nothing that can wait: it copies
 * the used part of each record into a batch and passes the batch on. If the batches pile up, it
 * keeps samples without their stacks, and then only counts them. */
#pragma once

#include "base/channel.h"
#include "base/thread.h"
#include "capture/script_poller.h"
#include "event/order.h"

#include <stdatomic.h>

typedef struct Haul {
    Batch batch;
    size_t size;
    bool may_lack_tasks; /* a ring of tasks and mappings came close to overflowing */
} Haul;

typedef struct Drain {
    Rings *rings;
    Probes *probes;
    ScriptPoller *scripts; /* may be null */
    Channel full, empty;
    atomic_size_t backlog_size;
    uint64_t ring_losses; /* as the rings reported them; final once the last haul is out */
    int half_full_ms;     /* the least time in which a ring gets half full; 0 if not known */
    int stop_signal;
    pthread_t thread;
} Drain;

[[nodiscard]] Error *drain_start(Drain *drain, Rings *rings, Probes *probes);

/* Waits for a haul, which comes at least four times a second. Null after the last one. */
Haul *drain_receive(Drain *drain);
void drain_recycle(Drain *drain, Haul *haul);

/* Empties the rings one last time, and ends the thread. */
void drain_stop(Drain *drain);
void drain_deinit(Drain *drain);
