/* An event that someone asked for, in the form that the kernel wants. */
#pragma once

#include "kernel/pmu.h"

typedef struct EventSpec {
    char *name; /* as typed, modifiers included */
    struct perf_event_attr attr;
    PmuList pmus;              /* empty if `attr` serves every CPU as it is */
    char *format, *filter;     /* of a tracepoint; may be null */
    char *unit;                /* of its counts, as sysfs gives it; may be null */
    double scale;              /* by which they are multiplied; 0 for none */
    bool follows_leader;       /* it is in the group of the event before it */
    bool chose_privilege;      /* :u or :k was given, so sear may not narrow it */
    bool wants_best_precision; /* :P */
    bool wants_no_stack, wants_registers;
} EventSpec;

typedef VECTOR(EventSpec) EventSpecList;

void event_spec_deinit(EventSpec *spec);
void event_specs_deinit(EventSpecList *specs);

/* On a machine with several kinds of core, one event is a different one on each.
 * False if that CPU does not have it. */
bool event_spec_on_cpu(const EventSpec *spec, uint32_t cpu, struct perf_event_attr *attr);

/* The same for one unit, which is null for any. An event that belongs to no unit goes with each. */
bool event_spec_on_pmu(const EventSpec *spec, const Pmu *pmu, struct perf_event_attr *attr);

/* Adds :u to its name, once the kernel has been left out. */
void event_spec_mark_user_only(EventSpec *spec);

/* True when its period is in nanoseconds. */
bool event_is_clock(const struct perf_event_attr *attr);

/* True when it advances with the time that a thread runs. */
bool event_follows_cpu_time(const struct perf_event_attr *attr);
