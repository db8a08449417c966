/* `sear causal run`. */
#pragma once

#include "causal/results.h"

#define DEFAULT_EXPERIMENTS "profile.causal"

/* Gives the exit status. */
int causal_run(int argc, char **argv);

/* A file that is not there is empty if there is a `copy` to keep. Else it may not be `output`. */
[[nodiscard]] Error *causal_load(const char *path, const char *output, Results *results,
                                 Buffer *copy);
