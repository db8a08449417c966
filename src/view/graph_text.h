/* A row's call graph, drawn as perf draws it. */
#pragma once

#include "analysis/call_graph.h"

typedef struct GraphStyle {
    uint64_t whole_period; /* what percentages are of */
    uint64_t least_period;
} GraphStyle;

void graph_text_print(FILE *out, const CallTree *graph, const Names *names, GraphStyle style);
