/* One line of progress, on the terminal's bottom row.
 * The rest of the screen scrolls above it, so a child's output is never overwritten. */
#pragma once

#include "base/memory.h"

/* A zeroed one is not showing. */
typedef struct Progress {
    unsigned rows; /* of the terminal when the row was reserved */
} Progress;

/* Does nothing unless standard error is a terminal with sear in its foreground. */
PRINTF_LIKE(2) void progress_show(Progress *progress, const char *format, ...);
void progress_hide(Progress *progress);
