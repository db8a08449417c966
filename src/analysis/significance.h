/* Whether a quantity really differs between two sets of runs. */
#pragma once

#include "base/memory.h"

/* One quantity's sums over the runs of one side. A zeroed one has seen only zeros. */
typedef struct Moments {
    double sum, sum_of_squares;
    double sampling_variance; /* the sum of its samples' squared weights */
} Moments;

static inline void moments_add(Moments *moments, double value)
{
    moments->sum += value;
    moments->sum_of_squares += value * value;
}

/* How far from 0 Student's t strays with a chance of only `level`. */
double student_limit(unsigned degrees, double level);

/* The variance of their mean. */
double moments_mean_variance(const Moments *moments, size_t runs);

enum { BEFORE, AFTER };

/* Before, after, after, before: a drift in the machine's speed falls on both alike. */
static inline int side_of_turn(unsigned turn)
{
    return (turn + 1) / 2 % 2;
}

/* Half the width of an interval around the change in the mean. Of `compared` such intervals, all
 * hold the truth 19 times in 20. Each side has two runs or more. */
double change_margin(const Moments *sides, const size_t *runs, size_t compared);

/* The arrays are by side. It must stand out from sampling noise and, where both sides have several
 * runs, from their spread. The bar rises with the number of quantities that are `compared`. */
bool is_significant(const Moments *sides, const size_t *runs, size_t compared);
