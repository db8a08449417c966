/* Folded stacks: `comm;root;...;leaf WEIGHT`, a line each, in alphabetical order. */
#pragma once

#include "analysis/selection.h"

/* Most are those of stackcollapse-perf.pl. */
typedef struct FoldedOptions {
    bool counts_samples;
    bool shows_pid, shows_tid;          /* comm-PID/TID */
    bool marks_kernel, marks_generated; /* _[k] and _[j] */
} FoldedOptions;

void folded_print(FILE *out, const Selection *selection, const FoldedOptions *options);

/* Names every nameless frame by its module and address, as `[module <address>]`. */
void folded_name_by_address(Profile *profile);
