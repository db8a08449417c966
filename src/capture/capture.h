/* Live events from the kernel, in time order. */
#pragma once

#include "capture/plan.h"

typedef struct Capture Capture;

/* Opens everything that can fail. Takes over the options' events; the rest must outlive it. */
[[nodiscard]] Error *capture_create(CaptureOptions *options, StringList *notices,
                                    Capture **capture);
void capture_destroy(Capture *capture);

/* What is really being sampled. A sample's `event_index` points into its events. */
const Plan *capture_plan(const Capture *capture);

/* A command is watched from its exec on, and anything else from now: the sink is told of the
 * processes that are already there before this returns. */
void capture_start(Capture *capture, EventSink sink);

/* Ends the delay when it is due, and takes in CPUs that have come online.
 * Gives the milliseconds within which it wants to be called again. */
uint64_t capture_tend(Capture *capture);

void capture_stop(Capture *capture);

/* Waits at most a quarter of a second, and sends the sink what has come. False once all has been
 * sent. One thread calls this, which need not be the one that does the rest. */
bool capture_deliver(Capture *capture);

/* After the stop: for how long the target's threads ran while they were sampled; 0 if not known. */
uint64_t capture_cpu_time_ns(const Capture *capture);
