/* What a file may ask of sear, whatever its format. docs/formats.md has the table.
 *
 * A few bytes can stand for gigabytes, by compression or by rows that share what they refer to. So
 * what is made from a file is weighed against the file's own size. */
#pragma once

#include "format/input.h"

enum { MOST_INLINED = 1024, LONGEST_CHAIN = 4096 /* of labels, or of branches */ };

/* Whether the input's profile, and `more_bytes` that are about to be made or gone
 * through, are within the limits. If not, the input fails and says why. */
bool limits_have_room(Input *input, uint64_t more_bytes);

/* The same for one stack, which a reader is still gathering. */
bool limits_allow_depth(Input *input, uint64_t frames);

/* Once the whole profile is read: the same for what the views would make of it. */
void limits_check_whole(Input *input);
