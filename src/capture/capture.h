/* Live events from the kernel, in time order. */
#pragma once

#include "capture/options.h"
#include "event/event.h"

typedef struct Capture Capture;

/* Opens everything that can fail. The options must outlive the capture. */
MUST_USE Error *capture_create(const CaptureOptions *options, StringList *notices,
                               Capture **capture);
void capture_destroy(Capture *capture);

/* What is really being sampled. A sample's `event_index` points into this. */
const EventSpecList *capture_events(const Capture *capture);

/* A command is watched from its exec on, and anything else from now. */
void capture_start(Capture *capture);
void capture_stop(Capture *capture);

/* Waits at most a quarter of a second, and sends what has come. False once all has been sent.
 * One thread calls this, which need not be the one that starts and stops. */
bool capture_deliver(Capture *capture, EventSink sink);

/* After the stop: for how long the target's threads ran while they were watched. */
uint64_t capture_cpu_time_ns(const Capture *capture);
