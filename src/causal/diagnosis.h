/* Why a causal run has no result, or how far its result can be trusted. */
#pragma once

#include "causal/run.h"

/* What keeps experiments from being made, or null. */
[[nodiscard]] Error *diagnose_obstacle(Run *run);

/* For a run that has ended with no pair of experiments. */
[[nodiscard]] Error *diagnose_failure(Run *run);

void diagnose_distortions(const Run *run, StringList *warnings);
