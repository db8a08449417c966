/* Puts the events of many CPUs in time order, so that a mapping is known before its samples. */
#pragma once

#include "base/vector.h"
#include "event/event.h"

/* Events in any order, with a promise: none that comes later is older than `complete_until_ns`. */
typedef struct Batch {
    Arena memory;
    VECTOR(Event *) events;
    uint64_t complete_until_ns;
} Batch;

void batch_add(Batch *batch, const Event *event);
void batch_clear(Batch *batch);
void batch_deinit(Batch *batch);

typedef struct OrderEntry {
    uint64_t time_ns;
    size_t arrival;
    const Event *event;
} OrderEntry;

/* A zeroed one is empty. */
typedef struct Order {
    Batch held, spare;
    VECTOR(OrderEntry) sorted;
} Order;

/* Sends on every event whose place is now certain, and keeps copies of the others. */
void order_feed(Order *order, const Batch *batch, EventSink sink);
void order_deinit(Order *order);
