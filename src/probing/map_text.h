/* A map as bpftrace prints it. */
#pragma once

#include "probing/map_rows.h"

typedef struct MapLayout {
    bool is_json;
    uint64_t top, divisor; /* 0 for all, and for none */
    uint64_t overflow;     /* the counts that no key has, for a row of their own */
} MapLayout;

void map_text_append(Frames *frames, const MapRows *table, MapLayout layout, Buffer *text);

/* The number that a row stands for: its count, its total, or its extreme. */
uint64_t map_rows_number(const MapRows *table, size_t row);
