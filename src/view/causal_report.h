/* What `sear causal report` prints: as text, as JSON, or as a page. */
#pragma once

#include "causal/estimate.h"

#include <jansson.h>

typedef struct CausalReport {
    const Results *results;
    uint32_t point;
    Estimates estimates;
    char *heading;
    StringList warnings;
    double cpu_ns; /* of every site and none */
} CausalReport;

void causal_report_init(CausalReport *report, const Results *results, uint32_t point);
void causal_report_deinit(CausalReport *report);

/* Unless `is_full`, only the first sites and curves. */
void causal_report_print(FILE *out, const CausalReport *report, bool is_full);
json_t *causal_report_json(const CausalReport *report);
void causal_page_print(FILE *out, const CausalReport *report);

/* New strings: as in "parse (io.c:80)", and what is to be said of it, which may be nothing. */
char *causal_site_name(const CausalReport *report, const Estimate *estimate);
char *causal_site_remarks(const Estimate *estimate);

/* As in "12.5% ±0.4". */
char *causal_gain_text(const Gain *gain);

/* Its share of the CPU time, or of the elapsed time for a wait. NAN if that is not known. */
double causal_site_share(const CausalReport *report, const Estimate *estimate);
