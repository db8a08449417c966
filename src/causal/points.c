#include "causal/points.h"

#include "base/text.h"

static void set_count(Points *points, const char *raw_name, CounterKind kind, uint64_t count)
{
    AUTO_FREE char *name = text_printable(raw_name);
    Point *found = NULL;
    vector_each(point, points)
        found = point->is_latency == (kind != COUNTER_PROGRESS) && string_equals(point->name, name)
                    ? point
                    : found;
    if (!found) {
        vector_push(points, (Point){string_copy(name), .is_latency = kind != COUNTER_PROGRESS});
        found = &vector_last(points);
    }
    found->arrivals = kind == COUNTER_END ? found->arrivals : count;
    found->departures = kind == COUNTER_BEGIN ? found->departures : count;
}

void points_update(Points *points, const Board *board, const Breakpoints *breakpoints,
                   double passed_ns)
{
    array_each(counter, board->counters) {
        uint32_t kind = counter->kind;
        AUTO_FREE char *name = kind && kind <= COUNTER_END
                                   ? allocated(strndup(counter->name, sizeof counter->name))
                                   : NULL;
        if (name)
            set_count(points, name, kind, counter->count);
    }
    vector_each(point, breakpoints)
        set_count(points, point->name, point->kind, breakpoint_count(point));
    vector_each(point, points)
        point->item_ns +=
            (double)(point->arrivals - MIN(point->departures, point->arrivals)) * passed_ns;
}

const Point *points_busiest(const Points *points)
{
    const Point *busiest = NULL;
    vector_each(point, points)
        busiest = !busiest || point->departures > busiest->departures ? point : busiest;
    return busiest;
}

void points_deinit(Points *points)
{
    vector_each(point, points)
        free(point->name);
    vector_free(points);
}
