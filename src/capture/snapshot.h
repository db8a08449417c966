/* The events that would have told of a process's threads and mappings, made up from /proc. */
#pragma once

#include "event/event.h"

#include <linux/perf_event.h>

void snapshot_process(uint32_t pid, const struct perf_event_attr *tracker, EventSink sink);
