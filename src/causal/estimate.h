/* What the experiments say that each site would gain. Gains and speed-ups are fractions. */
#pragma once

#include "causal/results.h"

constexpr int USUAL_SPEEDUP_PERCENT = 50;

/* An error is half the width of a 95% interval, and is NAN while nothing says how wide. */
typedef struct Gain {
    double speedup, gain, error;
    uint32_t experiment_count;
} Gain;

typedef struct Estimate {
    uint32_t site;
    VECTOR(Gain) curve;  /* from a speed-up of 0 */
    Gain headline;       /* at the usual speed-up, or else the nearest that was tried */
    double active_share; /* of the runs, if that is clearly not all; the gains are scaled by it */
} Estimate;

typedef VECTOR(Estimate) Estimates;

/* For each site that has been sped up, the best first. */
void estimates_make(Estimates *estimates, const Results *results, uint32_t point);
void estimates_deinit(Estimates *estimates);

bool estimate_has_enough_data(const Estimate *estimate);

/* Speeding it up would slow the program down. */
bool estimate_shows_contention(const Estimate *estimate);

/* For null, the one with the most visits. If there is none of that name, the number of points. */
uint32_t estimates_point_named(const Results *results, const char *name);
