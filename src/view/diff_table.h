/* A diff as text or JSON. */
#pragma once

#include "analysis/diff.h"

typedef struct DiffTable {
    const Diff *diff;
    Names *names;
    const SampledEvent *event;
    double least_percent; /* smaller changes are left out, unless they are real */
} DiffTable;

void diff_table_print(FILE *out, const DiffTable *table);
void diff_table_print_json(FILE *out, const DiffTable *table);

/* "total" for the whole. */
const char *diff_table_name(const DiffTable *table, const DiffRow *row);

/* As a percentage of the whole before. */
double diff_table_change(const DiffTable *table, const DiffRow *row);
