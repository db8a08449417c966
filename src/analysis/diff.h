/* What changed, function by function, between the runs before and the runs after. */
#pragma once

#include "analysis/selection.h"
#include "analysis/significance.h"

typedef struct DiffRow {
    NameId name;
    Moments self[2], total[2];
    uint64_t samples;
    NameId caller; /* of its heaviest call */
    uint64_t caller_weight;
    NameId moved_with;    /* a callee or caller with which changed inlining only exchanged time */
    double before, after; /* its own weight in a run, on average */
    bool is_real;
} DiffRow;

/* A zeroed one is empty. */
typedef struct Diff {
    VECTOR(DiffRow) rows; /* by name, and after diff_finish the changes that matter first */
    DiffRow whole;
    size_t runs[2];
    bool knows_noise;
    VECTOR(double) spreads; /* by name; see diff_spread */
} Diff;

/* Takes from functions' names what only tells one build from another. Call before names_init. */
void diff_match_builds(Profile *profile);

/* The selection is one run's samples. Their weights are multiplied by `scale`. */
void diff_add_run(Diff *diff, int side, const Selection *selection, double scale);
void diff_finish(Diff *diff, bool knows_noise);
void diff_deinit(Diff *diff);

/* The largest change in a function's total that the spread between runs explains, as a fraction of
 * before and after together. Name 0 is the whole. It is 0 unless both sides have several runs. */
static inline double diff_spread(const Diff *diff, NameId name)
{
    return name < diff->spreads.count ? diff->spreads.items[name] : 0;
}

/* The row with the largest increase over this share of the whole before, or null. Where noise is
 * known, only real changes count. */
const DiffRow *diff_find_increase(const Diff *diff, double percent);
