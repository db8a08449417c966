/* A tally as perf stat prints it: as text, as separated values, or as a line of JSON for each row.
 */
#pragma once

#include "counters/sites.h"
#include "counters/topdown.h"

typedef struct CountsView {
    FILE *out;
    const TopDown *topdown;
    Breakdown breakdown;
    const char *separator; /* null unless the values are separated */
    bool is_json;
    bool omits_commas;
    bool has_intervals;
    bool omits_idle; /* of all the threads on a machine, most sleep throughout */
} CountsView;

static inline bool counts_are_text(const CountsView *view)
{
    return !view->separator && !view->is_json;
}

/* With a heading, and the times and memory underneath. */
void counts_print(const CountsView *view, const Tally *tally, const char *subject);

void counts_print_interval(const CountsView *view, const Tally *tally, uint64_t time_ns,
                           bool is_first);
