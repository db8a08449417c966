#include "causal/estimate.h"

#include "analysis/significance.h"

#include <math.h>

enum { LEVELS = 101, LEAST_DEGREES = 3, HEADLINE_REACH = 20 };

constexpr double WIDEST_USEFUL_ERROR = 0.15;
constexpr double CLEARLY_A_PHASE = 0.85;

/* The experiments on one site at one speed-up. */
typedef struct Level {
    double visits, cost_ns, squared_misses;
    uint32_t count;
} Level;

typedef struct Trials {
    Level levels[LEVELS];
    double duration_ns, site_ns;
    double visit_variance; /* relative, for one visit; NAN if it is not known */
    double student;
} Trials;

static double period_of(const Level *level)
{
    return level->cost_ns / level->visits;
}

static bool is_usable(const Level *level)
{
    return level->visits > 0 && level->cost_ns > 0;
}

/* How experiments at the same speed-up scatter, pooled over the speed-ups, gives the errors. */
static void add_up(Trials *trials, const Results *results, const IdList *outcomes)
{
    for (int pass = 0; pass < 2; pass++) {
        vector_each(index, outcomes) {
            const Outcome *outcome = &results->outcomes.items[*index];
            const Experiment *experiment = &results->experiments.items[outcome->experiment];
            Level *level = &trials->levels[experiment->speedup_percent];
            if (pass) {
                level->squared_misses +=
                    is_usable(level) ? pow(outcome->cost_ns / period_of(level) - outcome->visits, 2)
                                     : 0;
                continue;
            }
            *level = (Level){level->visits + outcome->visits, level->cost_ns + outcome->cost_ns, 0,
                             level->count + 1};
            trials->duration_ns += experiment->duration_ns;
            trials->site_ns += experiment->site_ns;
        }
    }
    unsigned degrees = 0;
    array_each(level, trials->levels) {
        degrees += is_usable(level) ? level->count - 1 : 0;
        trials->visit_variance +=
            is_usable(level) ? level->squared_misses * level->count / level->visits : 0;
    }
    trials->visit_variance = degrees >= LEAST_DEGREES ? trials->visit_variance / degrees : NAN;
    trials->student = student_limit(MAX(degrees, 1), 0.05);
}

/* A line through the origin and the levels near one, which need not have been tried itself. */
static Gain fit(const Trials *trials, int centre, int reach, double scale)
{
    const Level *base = &trials->levels[0];
    double weights = 0, gains = 0, own_variance = 0, base_pull = 0, speedup = centre / 100.0;
    uint32_t count = 0;
    for (int percent = MAX(centre - reach, 1); percent <= MIN(centre + reach, LEVELS - 1);
         percent++) {
        const Level *level = &trials->levels[percent];
        if (!is_usable(level))
            continue;
        double its_speedup = percent / 100.0, ratio = period_of(level) / period_of(base);
        weights += level->visits * its_speedup * its_speedup;
        gains += level->visits * its_speedup * (1 - ratio);
        own_variance += level->visits * pow(its_speedup * ratio, 2);
        base_pull += level->visits * its_speedup * ratio;
        count += level->count;
    }
    double spread =
        sqrt(trials->visit_variance * (own_variance + base_pull * base_pull / base->visits));
    return (Gain){speedup, scale * speedup * gains / weights,
                  scale * speedup * trials->student * spread / weights, count};
}

/* A site is tried only while it is active, and its gain holds only for that part of the run.
 * Coz's own files cannot say which: their running times include the delays. */
static double active_share(const Trials *trials, const Results *results, const ResultSite *site)
{
    double overall = (site->ns + site->this_run_ns) / results_total(results, RUN_TIME);
    double share = overall / (trials->site_ns / trials->duration_ns);
    return results_total(results, RUN_SAMPLED) > 0 && share > 0 && share < CLEARLY_A_PHASE ? share
                                                                                           : 1;
}

static void add_estimate(Estimates *estimates, const Results *results, uint32_t site,
                         const IdList *outcomes)
{
    Trials trials = {};
    add_up(&trials, results, outcomes);
    if (!is_usable(&trials.levels[0]))
        return;
    Estimate estimate = {site, .active_share =
                                   active_share(&trials, results, &results->sites.items[site])};
    vector_push(&estimate.curve, (Gain){.experiment_count = trials.levels[0].count});
    int nearest = INT16_MAX;
    for (int percent = 1; percent < LEVELS; percent++) {
        if (!is_usable(&trials.levels[percent]))
            continue;
        vector_push(&estimate.curve, fit(&trials, percent, 0, estimate.active_share));
        nearest = abs(percent - USUAL_SPEEDUP_PERCENT) < abs(nearest - USUAL_SPEEDUP_PERCENT)
                      ? percent
                      : nearest;
    }
    if (estimate.curve.count == 1) {
        vector_free(&estimate.curve);
        return;
    }
    bool is_near =
        abs(nearest - USUAL_SPEEDUP_PERCENT) <= HEADLINE_REACH && estimate.curve.count > 2;
    estimate.headline = fit(&trials, is_near ? USUAL_SPEEDUP_PERCENT : nearest, HEADLINE_REACH,
                            estimate.active_share);
    vector_push(estimates, estimate);
}

bool estimate_has_enough_data(const Estimate *estimate)
{
    const Gain *gain = &estimate->headline;
    return gain->error <= fmax(WIDEST_USEFUL_ERROR * gain->speedup, fabs(gain->gain) / 2);
}

bool estimate_shows_contention(const Estimate *estimate)
{
    /* One site in forty would pass a bare test by chance. */
    return estimate_has_enough_data(estimate) &&
           estimate->headline.gain + 1.5 * estimate->headline.error < -0.005;
}

static int best_first(const void *left_estimate, const void *right_estimate)
{
    const Estimate *left = left_estimate, *right = right_estimate;
    int order = COMPARE(estimate_has_enough_data(right), estimate_has_enough_data(left));
    return order ? order
                 : COMPARE(right->headline.gain / right->headline.speedup,
                           left->headline.gain / left->headline.speedup);
}

void estimates_make(Estimates *estimates, const Results *results, uint32_t point)
{
    *estimates = (Estimates){};
    AUTO_FREE IdList *by_site = NEW_ARRAY(IdList, results->sites.count);
    vector_each(outcome, &results->outcomes)
        if (outcome->point == point)
            vector_push(&by_site[results->experiments.items[outcome->experiment].site],
                        (uint32_t)(outcome - results->outcomes.items));
    for (uint32_t site = 0; site < results->sites.count; site++) {
        if (by_site[site].count)
            add_estimate(estimates, results, site, &by_site[site]);
        vector_free(&by_site[site]);
    }
    vector_sort(estimates, best_first);
}

void estimates_deinit(Estimates *estimates)
{
    vector_each(estimate, estimates)
        vector_free(&estimate->curve);
    vector_free(estimates);
}

uint32_t estimates_point_named(const Results *results, const char *name)
{
    AUTO_FREE double *visits = NEW_ARRAY(double, results->points.count + 1);
    uint32_t best = (uint32_t)results->points.count;
    visits[best] = -1;
    vector_each(outcome, &results->outcomes) {
        if (name && !string_equals(results->points.items[outcome->point].name, name))
            continue;
        visits[outcome->point] += outcome->visits;
        best = visits[outcome->point] > visits[best] ? outcome->point : best;
    }
    return best;
}
