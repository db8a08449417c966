/* Where counters are opened for a target, and under which name their counts are added up. */
#pragma once

#include "capture/target.h"

typedef enum Breakdown { BY_NOTHING, BY_CPU, BY_THREAD, BY_CGROUP } Breakdown;

typedef struct CountingSite {
    int id;  /* a thread, a cgroup's descriptor, or -1 for all that runs on the CPU */
    int cpu; /* -1 for any */
    uint32_t pid;
    bool is_cgroup, is_inherited;
    size_t place;
} CountingSite;

typedef struct Sites {
    VECTOR(CountingSite) all;
    StringList places;
    VECTOR(int) cgroups; /* their descriptors */
} Sites;

/* On failure it must still be deinitialised. */
[[nodiscard]] Error *sites_init(Sites *sites, const Target *target, Breakdown breakdown);
void sites_deinit(Sites *sites);

/* Whether the target now has a thread that is not among the sites. */
bool sites_are_outdated(const Sites *sites, const Target *target, Breakdown breakdown);
