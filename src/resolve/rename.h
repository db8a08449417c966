/* Names a profile's frames again, from debug files that were not there when it was recorded.
 * A file is matched by build ID alone, so a rebuilt binary can never lend its names. */
#pragma once

#include "profile/profile.h"

/* Searches for each module that lacks source lines. What went wrong is added to `notices`. */
[[nodiscard]] Error *rename_modules(Profile *profile, const DebugSearch *search,
                                    StringList *notices);
