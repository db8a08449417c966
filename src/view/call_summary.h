/* The summary of `sear trace`: for each thread, a row for each call. */
#pragma once

#include "syscalls/source.h"

typedef struct CallSummary {
    const Catalog *catalog;
    bool has_histograms, is_json;
} CallSummary;

/* It sorts the rows. */
void call_summary_print(FILE *out, const CallSummary *options, CallTotals *totals);
