/* Joins profiles into one. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Adds every sample of `other`, labelled with the host that it came from and with `run`.
 * The weights of `other` may be left with more decimal places. */
Error *profile_merge(Profile *merged, Profile *other, const char *run);
