#include "counters/tally.h"

#include "kernel/event_names.h"

#include <math.h>

void tally_deinit(Tally *tally)
{
    string_list_deinit(&tally->places);
    free(tally->counts);
    tally->counts = nullptr;
    tally->runs = 0;
}

double count_mean(const Count *count)
{
    return count->runs ? count->values.sum / (double)count->runs : NAN;
}

double count_standard_error(const Count *count)
{
    double mean = count_mean(count);
    return mean == 0 ? 0 : sqrt(moments_mean_variance(&count->values, count->runs)) / mean;
}

double count_coverage(const Count *count)
{
    return count->enabled_ns ? fmin((double)count->running_ns / (double)count->enabled_ns, 1) : 1;
}

static bool are_comparable(const struct perf_event_attr *left, const struct perf_event_attr *right)
{
    return left->type == PERF_TYPE_SOFTWARE || left->type == EVENT_TYPE_TOOL ||
           (left->exclude_user == right->exclude_user &&
            left->exclude_kernel == right->exclude_kernel);
}

double tally_find(const Tally *tally, size_t place, const char *name, const EventSpec *like)
{
    struct perf_event_attr wanted;
    bool is_clock = string_equals(name, "clock");
    if (!is_clock && !event_names_find(name, &wanted))
        return NAN;
    for (size_t event = 0; event < tally->events->count; event++) {
        const struct perf_event_attr *attr = &tally->events->items[event].attr;
        if ((is_clock ? event_is_clock(attr)
                      : attr->type == wanted.type && attr->config == wanted.config) &&
            (!like || are_comparable(attr, &like->attr)) && tally_count(tally, place, event)->runs)
            return count_mean(tally_count(tally, place, event));
    }
    return NAN;
}

double tally_total(const Tally *tally, const char *name)
{
    struct perf_event_attr attr;
    bool is_same_everywhere = event_names_find(name, &attr) && attr.type == EVENT_TYPE_TOOL;
    double total = NAN;
    for (size_t place = 0; place < (is_same_everywhere ? 1 : tally->places.count); place++) {
        double part = tally_find(tally, place, name, nullptr);
        total = isnan(total) ? part : isnan(part) ? total : total + part;
    }
    return total;
}

CountUnit count_unit(const EventSpec *event)
{
    if (event->attr.type == EVENT_TYPE_TOOL)
        return (CountUnit){event->attr.config == TOOL_PEAK_MEMORY ? "B" : "ns", 1};
    if (event_is_clock(&event->attr))
        return (CountUnit){"msec", 1e-6};
    return (CountUnit){event->unit ? event->unit : "", event->scale != 0 ? event->scale : 1};
}
