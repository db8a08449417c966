/* Decodes the kernel's perf records into events. */
#pragma once

#include "arch/arch.h"
#include "base/map.h"
#include "base/vector.h"
#include "event/event.h"

#include <linux/perf_event.h>

/* A record has no shape of its own: it follows from the attributes of the event that wrote it.
 * Every event sets PERF_SAMPLE_IDENTIFIER and `sample_id_all`, and agrees on the fields that
 * trail records other than samples. */
typedef struct PerfLayout {
    const Arch *arch;
    VECTOR(struct perf_event_attr) attrs;
    Map index_by_id; /* plus one */
} PerfLayout;

void perf_layout_deinit(PerfLayout *layout);

/* False for a record of no interest, or a malformed one. The event borrows from `record`, and a
 * sample's stack from `piece` too. */
bool perf_record_decode(const PerfLayout *layout, Bytes record, Event *event, StackPiece *piece);
