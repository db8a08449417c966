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

    /* With breakpoints: */
    uint64_t seen_arrivals, seen_departures; /* at the look before */
    uint32_t delayed_site;
    double sure_delay_ns, sure_item_ns; /* of that site's delays while neither end was passed */
} Point;

/* Only ever appended to. A zeroed list is empty. */
typedef VECTOR(Point) Points;

/* The times are those since the last call. */
void points_update(Points *points, const Board *board, const Breakpoints *breakpoints,
                   double real_ns, double delay_ns);

/* The one with the most departures, or null. */
const Point *points_busiest(const Points *points);
void points_deinit(Points *points);
