/* The units that count events, as sysfs describes them. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <linux/perf_event.h>

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

typedef struct Pmu {
    char *name;
    uint32_t type;
    IdList cpus;    /* those that it serves; empty for all */
    bool is_shared; /* it belongs to a socket or a device, which is read through one of `cpus` */
} Pmu;

typedef VECTOR(Pmu) PmuList;

/* Appends the unit of that name, or else all of NAME_0, NAME_1 and so on. False if there is none.
 */
bool pmus_add(PmuList *pmus, const char *directory, const char *name);

/* Appends the units whose directories hold `file`, such as "events/slots". */
void pmus_add_owners(PmuList *pmus, const char *directory, const char *file);

/* Appends one unit for each kind of core, if the machine has several kinds. */
void pmus_add_hybrid_cores(PmuList *pmus, const char *directory);
void pmus_deinit(PmuList *pmus);

/* Sets one of a unit's format fields, or the fields behind one of its named events. */
[[nodiscard]] Error *pmu_apply_term(const char *directory, const char *pmu, const char *term,
                                    uint64_t value, struct perf_event_attr *attr);
