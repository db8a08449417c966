/* What a recording holds and how far to trust it. The selection is of all events. */
#pragma once

#include "analysis/selection.h"

#include <jansson.h>

/* `is_verbose` adds build IDs, and each place where a missing debug file was sought. */
void info_print(FILE *out, const Selection *selection, bool is_verbose);
json_t *info_json(const Selection *selection);
