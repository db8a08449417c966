/* Whether a quantity really differs between two sets of runs. */
#pragma once

#include "base/memory.h"

/* One quantity's sums over the runs of one side. A zeroed one has seen only zeros. */
typedef struct Moments {
    double sum, sum_of_squares;
    double sampling_variance; /* the sum of its samples' squared weights */
} Moments;

enum { BEFORE, AFTER };

/* The arrays are by side. It must stand out from sampling noise and, where both sides have several
 * runs, from their spread. The bar rises with the number of quantities that are `compared`. */
bool is_significant(const Moments *sides, const size_t *runs, size_t compared);
