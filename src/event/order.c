#include "event/order.h"

void batch_add(Batch *batch, const Event *event)
{
    vector_push(&batch->events, event_copy(event, &batch->memory));
}

void batch_clear(Batch *batch)
{
    arena_reset(&batch->memory);
    batch->events.count = 0;
}

void batch_deinit(Batch *batch)
{
    arena_deinit(&batch->memory);
    vector_free(&batch->events);
}

static int by_time(const void *left_entry, const void *right_entry)
{
    const OrderEntry *left = left_entry, *right = right_entry;
    return left->time_ns != right->time_ns ? COMPARE(left->time_ns, right->time_ns)
                                           : COMPARE(left->arrival, right->arrival);
}

static void enter(Order *order, const Batch *batch)
{
    vector_each(event, &batch->events)
        vector_push(&order->sorted, (OrderEntry){(*event)->time_ns, order->sorted.count, *event});
}

void order_feed(Order *order, const Batch *batch, EventSink sink)
{
    order->sorted.count = 0;
    enter(order, &order->held);
    enter(order, batch);
    vector_sort(&order->sorted, by_time);
    Batch later = order->spare;
    batch_clear(&later);
    vector_each(entry, &order->sorted) {
        if (entry->time_ns <= batch->complete_until_ns)
            event_sink_send(sink, entry->event);
        else
            batch_add(&later, entry->event);
    }
    order->spare = order->held;
    order->held = later;
}

void order_deinit(Order *order)
{
    batch_deinit(&order->held);
    batch_deinit(&order->spare);
    vector_free(&order->sorted);
}
