/* Joins profiles into one. */
#pragma once

#include "profile/profile.h"

/* Adds every sample of `other`, labelled with the host that it came from and with `run`. */
void profile_merge(Profile *merged, const Profile *other, const char *run);
