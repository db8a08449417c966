/* The experiments of any number of runs. On disk they are Coz's records, with some more fields. */
#pragma once

#include "base/intern.h"
#include "base/map.h"
#include "format/input.h"

/* Its strings are printable, and none is null. */
typedef struct ResultSite {
    const char *function, *line;
    bool is_wait;
    double ns, this_run_ns; /* in the runs that have ended, and so far in the last */
} ResultSite;

typedef struct ResultPoint {
    const char *name;
    bool is_latency;
} ResultPoint;

typedef struct Experiment {
    uint32_t site;
    uint32_t speedup_percent;
    double duration_ns; /* less the delay that was inserted */
    double site_ns;
} Experiment;

/* The time that a visit takes, or its latency, is `cost_ns` over `visits`. */
typedef struct Outcome {
    uint32_t experiment, point;
    double visits, cost_ns;
} Outcome;

typedef enum RunFigure {
    RUN_TIME,
    RUN_SAMPLED,
    RUN_UNPLACED,
    RUN_DELAY,
    RUN_EXCUSED,
    RUN_FIGURES
} RunFigure;

/* As fields of the record "runtime". The last four are the board's. */
extern const char *const run_figure_names[RUN_FIGURES];

/* A zeroed one is empty. */
typedef struct Results {
    StringPool text;
    VECTOR(ResultSite) sites;
    Map site_by_key, point_by_key;
    IdList sites_of_run;
    VECTOR(ResultPoint) points;
    VECTOR(Experiment) experiments;
    VECTOR(Outcome) outcomes;
    double ns[RUN_FIGURES], this_run_ns[RUN_FIGURES];
    const char *binaries, *builds; /* of the last run; may be null */
    uint64_t run_count, refused_count;
    bool has_open_experiment;
} Results;

/* Takes one record, as tabbed text or as JSON. False if it makes no sense. It may change `line`. */
bool results_add_line(Results *results, char *line);

/* Appends what was read to `copy`, which may be null, with every line ended. */
[[nodiscard]] Error *results_read(Results *results, Input *input, Buffer *copy);
void results_deinit(Results *results);

/* Its index. `function` may be empty, and `line` is "file:line" or else the function again. */
uint32_t results_site(Results *results, const char *function, const char *line,
                      bool is_whole_function, bool is_wait);

static inline double results_total(const Results *results, RunFigure figure)
{
    return results->ns[figure] + results->this_run_ns[figure];
}
