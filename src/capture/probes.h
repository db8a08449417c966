/* The open events. A probe is the planned events and a tracker, on one CPU, for one subject: a
 * thread, a cgroup, or everything. capture/attach.h decides which probes a target needs. */
#pragma once

#include "capture/rings.h"
#include "event/perf_record.h"

#include <pthread.h>

typedef struct Subject {
    enum { SUBJECT_THREAD, SUBJECT_CGROUP, SUBJECT_EVERYTHING } kind;
    int id;          /* a thread's, or a cgroup's descriptor */
    bool is_sampled; /* else its tasks and mappings are only tracked */
    bool is_alone;   /* what a thread starts is not sampled */
} Subject;

typedef struct Probe {
    Subject subject;
    const CpuRings *rings;
    int tracker;          /* -1 while its CPU is offline */
    int switcher;         /* reports switches; or -1 */
    VECTOR(int) samplers; /* by event; -1 where there is none */
    uint64_t tracked_ns;  /* when last checked */
} Probe;

typedef struct Probes {
    const Plan *plan;
    const Rings *rings;
    const IdList *sampled_cpus; /* empty for all */
    VECTOR(Probe) all;
    Map events_with_paths;
    const char *failed_event; /* after a failure to open: whose it was */
    bool was_filter_refused, is_sampling;
    pthread_mutex_t layout_lock; /* CPUs come back while the rings are being read */
    PerfLayout layout;
} Probes;

void probes_init(Probes *probes, const Plan *plan, const Rings *rings, const IdList *sampled_cpus);
void probes_deinit(Probes *probes);

/* Adds a probe on each CPU, disabled. Gives 0 or an errno. */
int probes_add(Probes *probes, Subject subject);
void probes_remove_all(Probes *probes);

void probes_enable_trackers(const Probes *probes, bool enabled);
void probes_enable_samplers(Probes *probes, bool enabled);

/* The kernel ends a CPU's own events when it goes offline, and never restarts them.
 * Opens them again where it can. True if it did, and so tasks and mappings may have been missed. */
bool probes_revive(Probes *probes);

/* For how long the sampled threads ran; 0 for probes on whole CPUs, which count idling too. */
uint64_t probes_cpu_time_ns(const Probes *probes);

/* 0 if the kernel cannot say. */
uint64_t probes_lost_samples(const Probes *probes);
