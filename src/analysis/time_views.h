/* Turns recorded waits into events that every view can draw as it draws any other.
 *
 *     cpu       the samples, as they were taken
 *     off-cpu   the waits, up to their class
 *     wall      both, in nanoseconds
 *     waker     the blocked waits, each with its waker above it
 *
 * In these a wait is stamped with its start, so it spans its period. */
#pragma once

#include "analysis/selection.h"

typedef enum TimeView {
    VIEW_DEFAULT,
    VIEW_CPU,
    VIEW_OFF_CPU,
    VIEW_WALL,
    VIEW_WAKER,
    VIEW_COUNT
} TimeView;

extern const char *const time_view_names[VIEW_COUNT];

/* A zeroed one keeps every wait. */
typedef struct WaitFilter {
    unsigned classes; /* a bit for each WaitClass */
    uint64_t least_ns;
    bool hides_idle;
} WaitFilter;

/* `views` has a bit for each that is wanted. Waits are clipped to the filter's times, which is then
 * done with those. The profile must have waits. */
[[nodiscard]] Error *time_views_make(Profile *profile, unsigned views, const WaitFilter *waits,
                                     Filter *filter);
