/* Waits for the lock that lets one thread at a time run a script: Python's GIL.
 *
 * A thread waits for it with a timeout, and then asks for it, so the kernel mostly names a timer as
 * the waker. What the thread waited for is whatever the holder was last sampled doing. */
#pragma once

#include "resolve/trace.h"
#include "script/runtime.h"

/* A zeroed one is empty. Empty it before the sites of its traces are retired. */
typedef struct LockHolders {
    Map by_lock;
} LockHolders;

void lock_holders_deinit(LockHolders *holders);

/* Sends the trace on. A wait for the lock gets its own class, and the holder as its waker. */
void lock_holders_send(LockHolders *holders, const Engine *engine, ScriptThread thread,
                       const SampleEvent *sample, const Trace *trace, TraceSink sink);
