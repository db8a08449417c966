#include "analysis/significance.h"

#include <math.h>

/* The chances of any false alarm in one comparison. With several runs, both must be beaten. */
constexpr double SAMPLING_LEVEL = 0.01;
constexpr double SPREAD_LEVEL = 0.05;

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

double student_limit(unsigned degrees, double level)
{
    enum { HALVINGS = 40, AS_GOOD_AS_NORMAL = 500 };
    double low = 0, high = M_PI_2; /* The angle whose tangent it is. */
    for (int i = 0; i < HALVINGS; i++) {
        double middle = (low + high) / 2;
        *(student_tails(tan(middle), MIN(degrees, AS_GOOD_AS_NORMAL)) <= level ? &high : &low) =
            middle;
    }
    return tan(high);
}

double moments_mean_variance(const Moments *moments, size_t runs)
{
    double count = (double)runs, mean = moments->sum / count;
    return fmax(moments->sum_of_squares / count - mean * mean, 0) / fmax(count - 1, 1);
}

double change_margin(const Moments *sides, const size_t *runs, size_t compared)
{
    double spread = 0, spread_weights = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        double variance = moments_mean_variance(&sides[side], runs[side]);
        spread += variance;
        spread_weights += variance * variance / (double)(runs[side] - 1);
    }
    if (!(spread > 0))
        return 0;
    unsigned welch_degrees = (unsigned)fmax(round(spread * spread / spread_weights), 1);
    return student_limit(welch_degrees, SPREAD_LEVEL / (double)compared) * sqrt(spread);
}

bool is_significant(const Moments *sides, const size_t *runs, size_t compared)
{
    double change = 0, sampling = 0;
    for (int side = BEFORE; side <= AFTER; side++) {
        double count = (double)runs[side];
        change = sides[side].sum / count - change;
        sampling += sides[side].sampling_variance / (count * count);
    }
    if (!(sampling > 0) ||
        erfc(fabs(change) / sqrt(2 * sampling)) * (double)compared > SAMPLING_LEVEL)
        return false;
    return runs[BEFORE] < 2 || runs[AFTER] < 2 ||
           fabs(change) >= change_margin(sides, runs, compared);
}
