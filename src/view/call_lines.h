/* The lines of `sear trace`, in perf trace's layout or as JSON, printed as the calls come. */
#pragma once

#include "recorder/pipeline.h"
#include "syscalls/catalog.h"

/* Set what is above the gap, and zero the rest. */
typedef struct CallLines {
    FILE *out;
    const Catalog *catalog;
    uint64_t origin_ns; /* times count from here */
    size_t most_frames; /* 0 for no stacks */
    bool is_json;

    Buffer text, value;
    Map frames; /* each one's lines, once made */
    uint64_t lost;
} CallLines;

Diversion call_lines_diversion(CallLines *lines);
void call_lines_deinit(CallLines *lines);
