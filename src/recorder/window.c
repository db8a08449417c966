#include "recorder/window.h"

#include "profile/importer.h"

constexpr int MOST_SAMPLES = 200000;

bool window_advance(Profile *window, Pipeline *pipeline, double kept_share)
{
    const Profile *latest = pipeline_borrow(pipeline);
    if (!latest)
        return false;
    /* A busy machine's new samples are thinned too, and its old ones make room at the same rate. */
    double new_share =
        MIN(MOST_SAMPLES * (1 - kept_share) / (double)MAX(latest->samples.count, 1), 1);
    Profile next;
    profile_init(&next);
    importer_copy_share(&next, latest, new_share);
    next.totals = latest->totals;
    pipeline_give_back(pipeline);
    importer_copy_share(&next, window, kept_share);
    next.totals.is_finished = true;
    next.measures.count = 0; /* They are of threads that have ended, and would only pile up. */
    profile_deinit(window);
    *window = next;
    return true;
}
