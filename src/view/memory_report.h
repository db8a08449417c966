/* What `sear mem report` prints: accesses grouped in one way after another. */
#pragma once

#include "view/access_text.h"

typedef struct MemoryReport {
    const char *sort; /* the keys of one table; null for the usual tables */
    bool is_full;
} MemoryReport;

/* Checks a list of keys. */
[[nodiscard]] Error *memory_report_check(const char *sort);

void memory_report_print(FILE *out, Names *names, const AccessList *accesses,
                         const MemoryReport *options);
json_t *memory_report_json(Names *names, const AccessList *accesses, const MemoryReport *options);
