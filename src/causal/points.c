#include "causal/points.h"

#include "base/text.h"

static Point *set_count(Points *points, const char *raw_name, CounterKind kind, uint64_t count)
{
    AUTO_FREE char *name = text_printable(raw_name);
    Point *found = nullptr;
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
    return found;
}

static double under_way(uint64_t arrivals, uint64_t departures)
{
    return (double)(arrivals - MIN(departures, arrivals));
}

/* How many items were under way when a delay fell, some time since the look before. If an end was
 * passed meanwhile, neither look says: going by the later one would lose every delay from the tail
 * of an item. So it is taken to be like the site's other delays, as far as the counts allow. */
static double items_delayed(Point *point, uint32_t site, double delay_ns)
{
    double now = under_way(point->arrivals, point->departures),
           least = under_way(point->seen_arrivals, point->departures),
           most = under_way(point->arrivals, point->seen_departures);
    if (site != point->delayed_site)
        point->sure_delay_ns = point->sure_item_ns = 0;
    if (least == most) {
        point->sure_delay_ns += delay_ns;
        point->sure_item_ns += delay_ns * now;
    }
    point->delayed_site = site;
    point->seen_arrivals = point->arrivals;
    point->seen_departures = point->departures;
    return point->sure_delay_ns > 0
               ? MIN(MAX(point->sure_item_ns / point->sure_delay_ns, least), most)
               : now;
}

void points_update(Points *points, const Board *board, const Breakpoints *breakpoints,
                   double real_ns, double delay_ns)
{
    array_each(counter, board->counters) {
        uint32_t kind = counter->kind;
        AUTO_FREE char *name = kind && kind <= COUNTER_END
                                   ? allocated(strndup(counter->name, sizeof counter->name))
                                   : nullptr;
        if (!name)
            continue;
        Point *point = set_count(points, name, kind, counter->count);
        if (kind == COUNTER_BEGIN) {
            uint64_t saved_ns = counter->saved_item_ns;
            point->item_ns -= (double)(saved_ns - point->saved_item_ns);
            point->saved_item_ns = saved_ns;
            point->is_in_source = true;
        }
    }
    vector_each(point, breakpoints)
        set_count(points, point->name, point->kind, breakpoint_count(point));
    vector_each(point, points) {
        point->item_ns += real_ns * under_way(point->arrivals, point->departures);
        if (point->is_latency && !point->is_in_source)
            point->item_ns -= delay_ns * items_delayed(point, board->selected, delay_ns);
    }
}

const Point *points_busiest(const Points *points)
{
    const Point *busiest = nullptr;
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
