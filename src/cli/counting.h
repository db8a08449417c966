/* Counts one run for a person: the hooks, the command, the signals and the intervals. */
#pragma once

#include "cli/supervisor.h"
#include "counters/counters.h"
#include "view/counts.h"

typedef struct Counting {
    CountingOptions options;
    CountsView view;
    char *before, *after; /* shell commands around each run; may be null */
    uint64_t delay_ms, timeout_ms, interval_ms, interval_count;
    ChildStreams streams;
    Supervisor supervisor;
    bool has_run;
    int exit_status; /* of the last run, or for its failure */
} Counting;

/* Adds one run to the tally; or with intervals, prints each. The command may be null. */
[[nodiscard]] Error *counting_run(Counting *counting, char *const *command, Tally *tally);
