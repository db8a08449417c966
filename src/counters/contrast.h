/* What differs between the tallies of two commands, each of several runs. */
#pragma once

#include "counters/tally.h"

typedef struct ContrastRow {
    size_t event;
    double before, after;
    double margin; /* around their difference; all rows' margins hold together 19 times in 20 */
    bool is_real;
} ContrastRow;

typedef VECTOR(ContrastRow) Contrast;

/* A row for each distinct event that both counted twice or more; time and memory come first. */
void contrast_init(Contrast *contrast, const Tally *before, const Tally *after);

/* As a percentage of the mean before; infinite if that was 0. */
double contrast_change(const ContrastRow *row);
