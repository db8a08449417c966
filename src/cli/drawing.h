/* What the verbs that draw flame graphs share: the options, and the choice of SVG or page. */
#pragma once

#include "cli/reading.h"
#include "view/flame_options.h"

typedef struct Drawing {
    FlameOptions view;
    double least_percent; /* --minwidth, where it was given as a share */
    bool opens;
} Drawing;

/* Its input is a Drawing. */
extern const struct argp drawing_argp;

/* Draws what the open reading's filters keep, into its output, and finishes that. */
[[nodiscard]] Error *drawing_run(Drawing *drawing, Reading *reading, bool is_quiet);

/* By the name after -o, which may be null. */
bool drawing_is_page(const char *output);
