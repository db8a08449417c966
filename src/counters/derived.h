/* The figure that stands beside a count, such as instructions per cycle. The words are perf's. */
#pragma once

#include "counters/tally.h"

typedef struct Derived {
    double value;
    const char *unit; /* null if there is no figure */
    int places;
    bool is_percent;
} Derived;

Derived derived_figure(const Tally *tally, size_t place, size_t event);
