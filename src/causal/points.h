/* A run's progress points, whether the program counts them or a breakpoint does. */
#pragma once

#include "causal/breakpoints.h"

typedef struct Point {
    char *name; /* printable */
    bool is_latency;
    uint64_t arrivals, departures; /* the same unless it is for latency */
    double item_ns;                /* the sum over time of how many were between its two ends */
    uint64_t saved_item_ns;        /* taken off that so far */
    bool is_in_source;
} Point;

/* Only ever appended to. A zeroed list is empty. */
typedef VECTOR(Point) Points;

/* The times are those since the last call. */
void points_update(Points *points, const Board *board, const Breakpoints *breakpoints,
                   double real_ns, double virtual_ns);

/* The one with the most departures, or null. */
const Point *points_busiest(const Points *points);
void points_deinit(Points *points);
