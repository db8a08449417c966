/* Top-down analysis: which events this CPU needs for it, and the shares that follow from them. */
#pragma once

#include "counters/core_models.h"
#include "counters/tally.h"
#include "kernel/cpu_model.h"

typedef struct TopDownEvent {
    const Definition *definition;
    size_t index; /* among all the events */
} TopDownEvent;

typedef struct TopDownCore {
    const CoreModel *model;
    char *pmu; /* null unless the CPU has several kinds of core */
    VECTOR(TopDownEvent) events;
} TopDownCore;

/* A zeroed one asks for nothing. */
typedef struct TopDown {
    int level;
    VECTOR(TopDownCore) cores;
} TopDown;

/* Given its level, chooses a model for each kind of core. `counts_whole_cpus` is for -a. */
void topdown_choose(TopDown *topdown, const CpuModel *cpu, bool counts_whole_cpus);
void topdown_deinit(TopDown *topdown);

/* Appends the events that it needs, and says what cannot be had. */
[[nodiscard]] Error *topdown_add_events(TopDown *topdown, const CpuModel *cpu,
                                        EventSpecList *events, StringList *notices);

/* The deepest level that a model has. */
int core_model_depth(const CoreModel *model);

/* From 0 to 1; NAN if the core does not define it, or its events were not counted. */
double topdown_share(const TopDownCore *core, const Tally *tally, size_t place, const char *symbol);
