/* A flame graph as one SVG file. With scripts it zooms and searches; without, it still reads. */
#pragma once

#include "analysis/selection.h"

typedef struct FlameOptions {
    const char *title;    /* null for the recorded command */
    const char *subtitle; /* may be null */
    unsigned width;       /* in pixels */
    double least_width;   /* narrower boxes are left out */
    bool counts_samples;  /* weigh by samples, and not by their periods */
} FlameOptions;

void flame_svg_print(FILE *out, const Selection *selection, const FlameOptions *options);
