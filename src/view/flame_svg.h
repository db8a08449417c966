/* A flame graph as one SVG file. With scripts it zooms and searches; without, it still reads. */
#pragma once

#include "view/flame_options.h"

void flame_svg_print(FILE *out, const Selection *selection, const FlameOptions *options);
