/* The options that say what a recording with waits is weighed by, and which waits count. */
#pragma once

#include "analysis/time_views.h"

#include <argp.h>

typedef struct ViewOptions {
    TimeView view;
    WaitFilter waits;
    unsigned other_views; /* a bit for each that the verb needs beside the chosen one */
    bool is_optional;     /* with no option given, the waits stay as they were recorded */
} ViewOptions;

/* Its input is a ViewOptions. */
extern const struct argp view_argp;

/* Whether they make sense only for a recording with waits. */
bool view_options_need_waits(const ViewOptions *options);

/* Makes the views in a freshly loaded profile. Unless `*event` is set, sets it to the chosen one.
 */
[[nodiscard]] Error *view_options_apply(const ViewOptions *options, Profile *profile,
                                        Filter *filter, const char **event);
