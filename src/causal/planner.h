/* Chooses the experiment that does most to settle the ranking. */
#pragma once

#include "causal/estimate.h"

typedef struct Candidate {
    uint32_t number;   /* on the board */
    uint32_t site;     /* in the results */
    double busy_share; /* its time over the run's, which bounds its gain */
    bool is_active;
} Candidate;

typedef VECTOR(Candidate) Candidates;

typedef struct NextTrial {
    const Candidate *candidate; /* null if none is active */
    uint32_t speedup_percent;
    bool is_settled; /* what is left to learn is only the shapes of the curves */
} NextTrial;

NextTrial planner_choose(const Candidates *candidates, const Estimates *estimates);
