/* Decodes the kernel's perf records into events. */
#pragma once

#include "arch/arch.h"
#include "base/map.h"
#include "base/vector.h"
#include "event/event.h"

#include <linux/perf_event.h>

/* A record has no shape of its own: it follows from the attributes of the event that wrote it. */
typedef struct PerfLayout {
    const Arch *arch; /* null for a machine whose stacks sear cannot unwind */
    VECTOR(struct perf_event_attr) attrs;
    Map index_by_id; /* plus one */
} PerfLayout;

void perf_layout_deinit(PerfLayout *layout);

/* False for a record of no interest, or a malformed one. The event borrows from `record`, and a
 * sample's stack from `piece` too. */
bool perf_record_decode(const PerfLayout *layout, Bytes record, Event *event, StackPiece *piece);

/* Reads one member of a sample's `counts`, given its event's read format. */
void perf_record_next_count(Cursor *counts, uint64_t format, uint64_t *value, uint64_t *id);
