/* Interpreters' frames without BPF. A thread of sear's own watches the rings over the drain
 * thread's shoulder, and reads the frames of each thread that it sees sampled. It sleeps on a timer
 * set for just after the next sample: to be woken by each would double what a sample costs. */
#pragma once

#include "capture/probes.h"

typedef struct ScriptPoller ScriptPoller;

/* Gives null if the plan has no use for one. The probes must outlive it. */
[[nodiscard]] Error *script_poller_create(Probes *probes, ScriptPoller **poller);
void script_poller_destroy(ScriptPoller *poller);

/* The drain thread's. Each event is stamped to come just before its sample. */
void script_poller_collect(ScriptPoller *poller, EventSink sink);
