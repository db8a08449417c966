/* A selection of samples, in another tool's format. */
#pragma once

#include "analysis/selection.h"
#include "base/output_file.h"

typedef void Exporter(FILE *out, const Selection *selection);

typedef struct ExportFormat {
    const char *name, *suffix;
    Exporter *write;
    bool holds_all_events; /* else it is given a selection of one */
    bool is_binary, is_gzipped;
    bool keeps_waits; /* as they were recorded, and not only one view of them */
} ExportFormat;

/* By its name if that is not null, and else by how `path` ends. */
[[nodiscard]] Error *export_find(const char *name, const char *path, const ExportFormat **format);

void export_write(const ExportFormat *format, FILE *out, const Selection *selection);

Exporter export_pprof, export_firefox, export_speedscope, export_chrome_trace, export_perf_data;
