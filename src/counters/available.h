/* The events that this user can really open on this machine, found by trying them. */
#pragma once

#include "base/vector.h"
#include "kernel/event_names.h"

/* `kinds` has a bit for each EventListKind. A kind that is wholly missing is explained in `gaps`.
 */
void available_events_each(unsigned kinds, EventVisitor visitor, StringList *gaps);

/* Whether there are hardware counters to be had. */
bool available_counters();
