/* A profile as one HTML file that needs nothing else. */
#pragma once

#include "view/flame_options.h"

/* The selection has all the events to offer, and `event` is shown first. */
void page_print(FILE *out, const Selection *selection, int event, const FlameOptions *options);
