/* Opens the planned events on a target: each event, on each thread, for each CPU.
 *
 * The kernel passes a thread's events on to the threads and processes that it starts. Listing
 * threads races with that, so one that appears meanwhile may get an event both ways. Samples from
 * such twins are told apart by their ids, and only one twin's are kept. */
#pragma once

#include "capture/rings.h"
#include "event/perf_record.h"

typedef struct Attachment {
    const Plan *plan;
    const Rings *rings;
    PerfLayout layout;
    VECTOR(int) trackers;
    VECTOR(int) samplers;
    bool may_have_twins;
    Map chosen_twins; /* by thread, CPU and event */
} Attachment;

/* The events start disabled. On failure it must still be deinitialised. */
MUST_USE Error *attachment_init(Attachment *attachment, const Target *target, const Plan *plan,
                                const Rings *rings, StringList *notices);
void attachment_deinit(Attachment *attachment);
void attachment_enable(const Attachment *attachment, bool enabled);

/* Give it every event, in time order. */
bool attachment_is_duplicate(Attachment *attachment, const Event *event);

/* For how long the target's threads have run. */
uint64_t attachment_cpu_time_ns(const Attachment *attachment);

/* 0 if the kernel cannot say. */
uint64_t attachment_lost_samples(const Attachment *attachment);

/* The target's processes as they are now. */
void target_processes(const Target *target, IdList *pids);
