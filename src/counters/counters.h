/* Counters that are open on a target.
 *
 * A count is scaled by the time that its event was wanted over the time that it had a counter. For
 * a thread's event that only some CPUs have, "wanted" is the time on those CPUs: else time on the
 * other kind of core would pass for multiplexing. Idle events, one on each CPU, measure that. */
#pragma once

#include "counters/sites.h"
#include "counters/tally.h"

#include <sys/resource.h>

typedef struct CountingOptions {
    Target target;
    EventSpecList events; /* opening renames those that must leave out the kernel */
    Breakdown breakdown;
    bool skips_children;
    bool starts_at_exec;
    bool knows_usage; /* the command is the target, and is counted as a whole */
} CountingOptions;

typedef struct Counters Counters;

/* They start disabled. Whatever is given up is explained in `notices`. */
[[nodiscard]] Error *counters_open(CountingOptions *options, StringList *notices,
                                   Counters **counters);
void counters_destroy(Counters *counters);

/* Leaves alone those that start at the exec. */
void counters_start(const Counters *counters);
void counters_stop(const Counters *counters);

/* Adds what was counted since the last call to the tally, as one run. `usage` may be null. */
void counters_read(Counters *counters, uint64_t elapsed_ns, const struct rusage *usage,
                   Tally *tally);
