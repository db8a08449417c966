/* Event names as people type them after -e, turned into what the kernel wants. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <linux/perf_event.h>

typedef struct EventSpec {
    char *name;                  /* as typed, modifiers included */
    struct perf_event_attr attr; /* only what the name says */
    bool chose_privilege;        /* :u or :k was given, so sear may not narrow it */
    bool wants_best_precision;   /* :P */
} EventSpec;

typedef VECTOR(EventSpec) EventSpecList;

/* Appends each event of a comma-separated list. */
MUST_USE Error *event_specs_parse(EventSpecList *specs, const char *text);
void event_specs_deinit(EventSpecList *specs);

/* True when its period is in nanoseconds. */
bool event_is_clock(const struct perf_event_attr *attr);

/* True when it advances with the time that a thread runs. */
bool event_follows_cpu_time(const struct perf_event_attr *attr);
