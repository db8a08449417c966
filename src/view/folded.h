/* Folded stacks: `comm;root;...;leaf WEIGHT`, a line each, in alphabetical order. */
#pragma once

#include "analysis/selection.h"

void folded_print(FILE *out, const Selection *selection, bool counts_samples);
