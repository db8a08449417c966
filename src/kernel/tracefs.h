/* The kernel's tracepoints. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

typedef struct TracefsEvent {
    char *name;   /* system:event */
    char *format; /* the text that describes its fields */
    uint64_t id;
} TracefsEvent;

typedef VECTOR(TracefsEvent) TracefsEvents;

/* Appends those that match two shell patterns, in order. Finding none is no error. */
[[nodiscard]] Error *tracefs_find(const char *system, const char *event, TracefsEvents *found);
void tracefs_events_deinit(TracefsEvents *events);

/* Opens a file at the top of tracefs, such as available_filter_functions. */
[[nodiscard]] Error *tracefs_open(const char *name, FILE **file);
