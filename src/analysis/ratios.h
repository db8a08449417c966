/* Figures such as instructions per cycle, for each row of a table, from two of a recording's
 * events. */
#pragma once

#include "analysis/table.h"

typedef struct Ratio {
    char *heading;
    int numerator, denominator; /* events */
    double scale;
} Ratio;

typedef struct EventTable {
    Selection selection;
    Table table;
} EventTable;

/* A zeroed one has none. */
typedef struct Ratios {
    VECTOR(Ratio) all;
    VECTOR(EventTable *) tables; /* by event; null for those that no ratio needs */
} Ratios;

/* Finds the ratios that the recording's events allow, grouped and filtered as `like` is. */
void ratios_init(Ratios *ratios, const Table *like);
void ratios_deinit(Ratios *ratios);

/* False where the row has too few samples to say. */
bool ratios_value(const Ratios *ratios, const Ratio *ratio, const RowKey *key, bool with_children,
                  double *value);
