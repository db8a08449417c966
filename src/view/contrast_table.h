/* Two commands' counts, side by side. */
#pragma once

#include "counters/contrast.h"
#include "view/counts.h"

/* `tally` is either side's, and `commands` has the two. */
void contrast_table_print(const CountsView *view, const Contrast *contrast, const Tally *tally,
                          char *const *commands);
