/* `record --every`: one recorder, whose samples are cut into a series of files. */
#pragma once

#include "cli/record_options.h"

typedef struct SeriesOptions {
    uint64_t period_ns;
    size_t kept_count;  /* 0 for all */
    const char *server; /* may be null */
    StringList labels;
} SeriesOptions;

/* Gives the exit status. */
int series_run(RecordOptions *record, const SeriesOptions *options);
