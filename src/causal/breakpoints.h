/* Progress points with no change to the source: hardware breakpoints that only count. */
#pragma once

#include "causal/board.h"
#include "causal/programs.h"

typedef struct ArmedPoint {
    int descriptor;
    uint32_t pid;
} ArmedPoint;

typedef struct Breakpoint {
    const char *where; /* FUNCTION or FILE:LINE */
    const char *name;  /* of its counter */
    CounterKind kind;
    VECTOR(ArmedPoint) armed;
    Map found; /* by program: its addresses there */
    uint64_t closed_count;
    bool was_found;
    int refusal; /* an errno */
} Breakpoint;

typedef VECTOR(Breakpoint) Breakpoints;

/* Sets them in each program that has just started, and lets it go on. */
void breakpoints_greet(Breakpoints *points, Board *board, Programs *programs);

uint64_t breakpoint_count(const Breakpoint *point);
void breakpoints_deinit(Breakpoints *points);
