/* Joins profiles into one. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* Adds every sample of `other`, labelled with the host that it came from and with `run`.
 * The samples are left to be sorted. Equal stacks are stored once only if it `is_for_saving`. */
Error *profile_merge(Profile *merged, const Profile *other, const char *run, bool is_for_saving);
