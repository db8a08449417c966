#include "causal/planner.h"

#include <math.h>

enum { CURVES_DRAWN = 3 };

constexpr double CLOSE_ENOUGH = 0.01;
constexpr double WEIGHT_IF_APART = 0.4;

static const Estimate *estimate_of(const Estimates *estimates, uint32_t site)
{
    vector_each(estimate, estimates)
        if (estimate->site == site)
            return estimate;
    return nullptr;
}

/* How far its gain may still be off. That matters less once its place in the ranking is sure. */
static double doubt_about(const Candidate *candidate, const Estimates *estimates)
{
    const Estimate *estimate = estimate_of(estimates, candidate->site);
    double most = fmin(candidate->busy_share, 1) * USUAL_SPEEDUP_PERCENT / 100;
    if (!estimate || isnan(estimate->headline.error))
        return most;
    const Gain *own = &estimate->headline;
    vector_each(other, estimates)
        if (other != estimate &&
            fabs(other->headline.gain - own->gain) < other->headline.error + own->error)
            return fmin(own->error, most);
    return fmin(own->error, most) * WEIGHT_IF_APART;
}

static uint32_t times_tried(const Estimate *estimate, uint32_t percent)
{
    vector_each(gain, &estimate->curve)
        if (lround(100 * gain->speedup) == percent)
            return gain->experiment_count;
    return 0;
}

/* The least tried part of the best sites' curves. At 100%, a thread that spins for another would
 * pause it for ever. */
static void choose_for_curves(NextTrial *trial, const Candidates *candidates,
                              const Estimates *estimates)
{
    static const uint32_t percents[] = {90, 25, 75, USUAL_SPEEDUP_PERCENT};
    uint32_t least = UINT32_MAX;
    vector_each(candidate, candidates) {
        const Estimate *estimate = estimate_of(estimates, candidate->site);
        if (!candidate->is_active || !estimate || estimate - estimates->items >= CURVES_DRAWN)
            continue;
        array_each(percent, percents) {
            if (times_tried(estimate, *percent) < least) {
                least = times_tried(estimate, *percent);
                *trial = (NextTrial){candidate, *percent, trial->is_settled};
            }
        }
    }
}

NextTrial planner_choose(const Candidates *candidates, const Estimates *estimates)
{
    NextTrial trial = {.speedup_percent = USUAL_SPEEDUP_PERCENT,
                       .is_settled =
                           estimates->count && !isnan(estimates->items[0].headline.error)};
    double most_doubt = 0;
    vector_each(candidate, candidates) {
        double doubt = doubt_about(candidate, estimates);
        if (candidate->is_active && doubt >= most_doubt) {
            most_doubt = doubt;
            trial.candidate = candidate;
        }
    }
    trial.is_settled &= trial.candidate && most_doubt <= CLOSE_ENOUGH;
    if (trial.is_settled)
        choose_for_curves(&trial, candidates, estimates);
    return trial;
}
