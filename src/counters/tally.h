/* Counts by place and event, over one run or several. Every table of counts is drawn from this. */
#pragma once

#include "analysis/significance.h"
#include "kernel/event_spec.h"

typedef struct Count {
    Moments values; /* one for each run in which it was counted, scaled to the whole of that run */
    size_t runs;
    uint64_t enabled_ns, running_ns;
    bool is_supported;
} Count;

typedef struct Tally {
    const EventSpecList *events;
    size_t shown_count; /* the events after these only serve the footer and the formulas */
    StringList places;  /* CPUs, threads or cgroups; or just "" for the whole target */
    Count *counts;
    size_t runs;
} Tally;

void tally_deinit(Tally *tally);

static inline Count *tally_count(const Tally *tally, size_t place, size_t event)
{
    return &tally->counts[place * tally->events->count + event];
}

/* Each is NAN where nothing was counted. The error is a share of the mean. */
double count_mean(const Count *count);
double count_standard_error(const Count *count);

/* The share of its time for which it had a counter: under 1 where it was multiplexed. */
double count_coverage(const Count *count);

/* The mean of an event by its generic name; or of "clock", which is either clock. With `like`, only
 * an event that leaves out the same privilege levels will do. NAN if there is none. */
double tally_find(const Tally *tally, size_t place, const char *name, const EventSpec *like);

/* The same, over all places. */
double tally_total(const Tally *tally, const char *name);

/* How the counts of an event are shown. */
typedef struct CountUnit {
    const char *name;
    double scale;
} CountUnit;

CountUnit count_unit(const EventSpec *event);
