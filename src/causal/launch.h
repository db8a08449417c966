/* Gets the runtime and the board into every process that sear starts from now on. Both are files in
 * sear's own memory, so nothing is installed and nothing is left behind. */
#pragma once

#include "base/error.h"
#include "causal/board.h"

/* It changes sear's environment. The board lasts for as long as sear does. */
[[nodiscard]] Error *launch_prepare(Board **board);
