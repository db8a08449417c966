/* Opens a profile in any format that sear reads, told apart by content. */
#pragma once

#include "format/input.h"
#include "profile/profile.h"

/* `profile` is newly initialised, and must be deinitialised whatever the result. */
MUST_USE Error *formats_read(Input *input, Profile *profile);
