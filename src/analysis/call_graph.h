/* The calls that lead to one row of a table, or away from it, as a small tree of their own. */
#pragma once

#include "analysis/table.h"

typedef enum GraphOrder {
    GRAPH_CALLER_FIRST, /* reads downwards, from callers to callees */
    GRAPH_CALLEE_FIRST, /* reads upwards, from the row to its callers */
} GraphOrder;

typedef struct GraphOptions {
    GraphOrder order;
    bool with_children;    /* include the samples taken in what the row calls */
    uint64_t least_period; /* lighter branches need not be followed */
} GraphOptions;

enum { GRAPH_INCOMPLETE = NO_LABEL - 1 };

/* Heaviest children first. A label is GRAPH_INCOMPLETE, or 2 * FunctionId + whether inlined. */
void call_graph_init(CallTree *graph, const Table *table, RowId row, GraphOptions options);
