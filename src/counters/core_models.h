/* What top-down analysis counts and computes on each kind of core, as data. */
#pragma once

#include "base/memory.h"

/* A name for an event or a formula. Each list of these ends with a zeroed one. */
typedef struct Definition {
    const char *symbol;
    const char *formula; /* null for an event */
    const char *event;   /* its maker's name; with no config, its name in sysfs or a generic one */
    uint64_t config;
} Definition;

/* A share that is shown. Each list of these ends with a zeroed one. */
typedef struct TopDownPart {
    const char *symbol, *name;
    int level;
} TopDownPart;

typedef enum Sharing { ANY_SHARING, SMT_WHOLE_CORES, SMT_ONE_THREAD } Sharing;

typedef struct CoreModel {
    const char *name;
    const char *ids;        /* a shell pattern for CpuModel.id, with ksh's alternatives */
    const char *pmu;        /* on a hybrid CPU; null for any */
    const char *needs_file; /* under the PMU's directory; may be null */
    Sharing sharing;
    const TopDownPart *parts;
    const Definition *definitions[4]; /* the first to define a symbol wins */
    bool is_fallback;                 /* it is all that can be done for a CPU that is not known */
} CoreModel;

/* The first that fits is used, and the last fits anything. */
extern const CoreModel core_models[];
