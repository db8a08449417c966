/* The table of `sear report`, as text in perf's layout or as JSON. */
#pragma once

#include "analysis/call_graph.h"
#include "view/sort_key.h"

#include <jansson.h>

typedef enum Choice { CHOICE_DEFAULT, CHOICE_YES, CHOICE_NO } Choice;

typedef struct ReportOptions {
    SortKeys keys;
    Choice children;     /* by default, if the recording has stacks */
    Choice graphs;       /* likewise */
    Choice caller_first; /* by default, if children are shown */
    double graph_percent_limit, percent_limit;
    size_t most_rows; /* 0 for all */
    bool shows_count, shows_period;
    bool is_relative; /* percentages are of what the filter kept, and not of everything */
    bool is_quiet;    /* no heading */
    const char *separator;
} ReportOptions;

void report_print(FILE *out, const Selection *selection, const ReportOptions *options);
json_t *report_json(const Selection *selection, const ReportOptions *options);
