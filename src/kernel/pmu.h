/* The units that count events, as sysfs describes them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <linux/perf_event.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

typedef struct Pmu {
    uint32_t type;
    IdList cpus; /* those that it serves; empty for all */
} Pmu;

typedef VECTOR(Pmu) PmuList;

/* Appends the unit of that name; false if there is none. */
bool pmus_add(PmuList *pmus, const char *directory, const char *name);

/* Appends one unit for each kind of core, if the machine has several kinds. */
void pmus_add_hybrid_cores(PmuList *pmus, const char *directory);
void pmus_deinit(PmuList *pmus);

/* Sets one of a unit's format fields, or the fields behind one of its named events. */
MUST_USE Error *pmu_apply_term(const char *directory, const char *pmu, const char *term,
                               uint64_t value, struct perf_event_attr *attr);
