#include "analysis/significance.h"

#include <math.h>

/* The chances of any false alarm in one comparison. With several runs, both must be beaten. */
#define SAMPLING_LEVEL 0.01
#define SPREAD_LEVEL 0.05

/* The chance that Student's t is further than this from 0, by the finite series for whole degrees.
 */
static double student_tails(double t, unsigned degrees)
{
    double angle = atan2(fabs(t), sqrt(degrees)), sum = 0, term = degrees % 2 ? cos(angle) : 1;
    for (unsigned power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (power + 1) / (power + 2);
    }
    return 1 - (degrees % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum);
}

bool is_significant(const Moments *sides, const size_t *runs, size_t compared)
{
    double change = 0, sampling = 0, spread = 0, spread_weights = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        double count = (double)runs[side], mean = sides[side].sum / count,
               degrees = fmax(count - 1, 1);
        double variance = fmax(sides[side].sum_of_squares / count - mean * mean, 0) / degrees;
        change = mean - change;
        sampling += sides[side].sampling_variance / (count * count);
        spread += variance;
        spread_weights += variance * variance / degrees;
    }
    if (!(sampling > 0) ||
        erfc(fabs(change) / sqrt(2 * sampling)) * (double)compared > SAMPLING_LEVEL)
        return false;
    if (runs[BEFORE] < 2 || runs[AFTER] < 2 || !(spread > 0))
        return true;
    unsigned welch_degrees = (unsigned)fmax(round(spread * spread / spread_weights), 1);
    return student_tails(change / sqrt(spread), welch_degrees) * (double)compared <= SPREAD_LEVEL;
}
