/* Reads a .sear file into a profile. */
#pragma once

#include "format/input.h"
#include "profile/profile.h"

bool sear_recognise(Bytes start);

/* A file that is cut or damaged gives all that comes before that point, and is not `is_finished`.
 * `profile` is newly initialised. */
MUST_USE Error *sear_read(Input *input, Profile *profile);
