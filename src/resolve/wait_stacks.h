/* Finishes the stack of a wait: its class goes on top, and above that its waker, upside down.
 *
 *     thread; main; wait_for_lock; futex_wait; [lock]; --; futex_wake; hold_lock; main; waker
 */
#pragma once

#include "base/map.h"
#include "resolve/trace.h"

/* A zeroed one is empty. */
typedef struct WaitStacks {
    Map wakers; /* by the thread that was woken: the frames to go above its wait */
} WaitStacks;

void wait_stacks_deinit(WaitStacks *stacks);

/* `stack` is the trace's own. It is kept for the wait that follows. */
void wait_stacks_add_waker(WaitStacks *stacks, Profile *profile, const Trace *trace, StackId stack);

/* Completes the sample's stack, time and labels. */
void wait_stacks_finish(WaitStacks *stacks, Profile *profile, const Trace *trace, Sample *sample);
