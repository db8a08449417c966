/* The events that would have told of a process's threads and mappings, made up from /proc. */
#pragma once

#include "event/event.h"

void snapshot_process(uint32_t pid, bool with_data, EventSink sink);
