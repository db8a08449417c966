/* The events that this CPU's maker names, such as inst_retired.any_p, from libpfm4. */
#pragma once

#include "kernel/event_names.h"

/* Sets the type, and adds to the configs. False too if the library is missing or does not know this
 * CPU. */
bool vendor_events_find(const char *name, struct perf_event_attr *attr);
void vendor_events_each(EventVisitor visitor);
