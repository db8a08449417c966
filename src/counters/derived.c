#include "counters/derived.h"

#include "counters/formula.h"
#include "kernel/event_names.h"

#include <math.h>

#define SHARE(whole, unit)                                                                         \
    "100 * this / " whole,                                                                         \
    {                                                                                              \
        0, unit, 2, true                                                                           \
    }

static const struct {
    const char *event, *formula;
    Derived form;
} figures[] = {
    {"task-clock", "this / duration_time", {0, "CPUs utilized", 3, false}},
    {"cpu-clock", "this / duration_time", {0, "CPUs utilized", 3, false}},
    {"cycles", "this / clock", {0, "GHz", 3, false}},
    {"instructions", "this / cycles", {0, "insn per cycle", 2, false}},
    {"stalled-cycles-frontend", SHARE("cycles", "frontend cycles idle")},
    {"stalled-cycles-backend", SHARE("cycles", "backend cycles idle")},
    {"branch-misses", SHARE("branches", "of all branches")},
    {"cache-misses", SHARE("cache-references", "of all cache refs")},
    {"L1-dcache-load-misses", SHARE("L1-dcache-loads", "of all L1-dcache accesses")},
    {"L1-icache-load-misses", SHARE("L1-icache-loads", "of all L1-icache accesses")},
    {"LLC-load-misses", SHARE("LLC-loads", "of all LL-cache accesses")},
    {"dTLB-load-misses", SHARE("dTLB-loads", "of all dTLB cache accesses")},
    {"iTLB-load-misses", SHARE("iTLB-loads", "of all iTLB cache accesses")},
};

typedef struct Row {
    const Tally *tally;
    size_t place, event;
} Row;

static double value_of(void *context, const char *name)
{
    const Row *row = context;
    return string_equals(name, "this")
               ? count_mean(tally_count(row->tally, row->place, row->event))
               : tally_find(row->tally, row->place, name, &row->tally->events->items[row->event]);
}

static Derived rate_of(Variables variables)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    double rate = formula_evaluate("1e9 * this / clock", variables);
    size_t unit = 0;
    for (; rate >= 1000 && unit + 1 < LENGTH(units); unit++)
        rate /= 1000;
    return isnan(rate) ? (Derived){} : (Derived){rate, units[unit], 3, false};
}

Derived derived_figure(const Tally *tally, size_t place, size_t event)
{
    const EventSpec *spec = &tally->events->items[event];
    Variables variables = {value_of, &(Row){tally, place, event}};
    array_each(figure, figures) {
        struct perf_event_attr attr;
        event_names_find(figure->event, &attr);
        if (attr.type != spec->attr.type || attr.config != spec->attr.config)
            continue;
        Derived derived = figure->form;
        if (!isnan(derived.value = formula_evaluate(figure->formula, variables)))
            return derived;
    }
    return *count_unit(spec).name ? (Derived){} : rate_of(variables);
}
