/* Conducts the experiments of one run. They come in pairs, one of which inserts no delay.
 * Each starts and ends just as a progress point is passed, so that few visits are enough. */
#pragma once

#include "causal/atlas.h"
#include "causal/planner.h"
#include "causal/points.h"

typedef struct RunOptions {
    CodeScope scope;
    DebugSearch search;
    Breakpoints breakpoints;
    const char *fixed_function, *fixed_line, *point;
    int fixed_percent; /* negative to choose */
    bool are_lines, is_end_to_end;
} RunOptions;

typedef enum Stage {
    STAGE_CHOOSING,
    STAGE_WARMING,
    STAGE_STARTING,
    STAGE_MEASURING,
    STAGE_ENDING
} Stage;

typedef struct Run {
    RunOptions *options;
    Board *board;
    Results *results; /* it has every record too */
    FILE *out;
    Programs programs;
    Atlas atlas;
    Points points;
    uint64_t started_ns, virtual_ns, totals_due_ns;

    /* Of the pair: */
    uint32_t selected, percents[2], turn;
    uint64_t pair_count;
    VECTOR(uint64_t) earlier_site_ns; /* by site, when it was chosen */
    uint64_t chosen_ns;
    bool is_settled;
    char *leader; /* the best site so far, in words; may be null */

    /* Of the experiment: */
    Stage stage;
    uint64_t stage_ns, seen_visits, visit_ns;
    uint64_t began_virtual_ns, began_site_ns, began_visits;
    Points began;     /* it borrows the names */
    uint64_t real_ns; /* since the start, when `virtual_ns` was set */
} Run;

void run_init(Run *run, RunOptions *options, Board *board, Results *results, FILE *out);
void run_deinit(Run *run);

/* Gives the nanoseconds after which it wants to be called again. */
uint64_t run_tend(Run *run);

/* With `is_end_to_end`, around each start of the command. */
void run_begin_command(Run *run);
void run_end_command(Run *run);

/* Ends any experiment and all sampling, and writes the totals. */
void run_finish(Run *run);

bool run_accepts_site(const Run *run, const CodeSite *site);

/* The point that experiments keep time by, and that the ranking is settled for. May be null. */
const Point *run_pacing_point(const Run *run);
