/* What stands beside any view of a selection: its event, and how far to trust it. */
#pragma once

#include "analysis/selection.h"

typedef struct Caption {
    const char *event; /* null for a selection of all events */
    char *summary;
    StringList warnings;
} Caption;

void caption_init(Caption *caption, const Selection *selection);
void caption_deinit(Caption *caption);
