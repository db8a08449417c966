/* The one thing that most held a program up. */
#pragma once

#include "analysis/blame.h"
#include "analysis/sharing.h"
#include "analysis/time_account.h"

/* What was counted beside the recording. Each is 0 if it is not known. */
typedef struct RunCounts {
    double instructions_per_cycle;
    uint64_t throttled_ns; /* by a cgroup's limit on CPU time */
} RunCounts;

typedef enum MemoryEvidence {
    MEMORY_NONE,
    MEMORY_SHARED_LINE,
    MEMORY_LOW_RATE,
    MEMORY_SCATTERED
} MemoryEvidence;

typedef struct Verdict {
    Spending spending;
    TimeAccount account;
    RunCounts counts;
    MemoryEvidence evidence;
    AccessList accesses;
    SharedLines lines;
    NameId held_by; /* the waker of the heaviest wait, or the process with the CPU */
    NameId held_by_function;
    Trust trust;
} Verdict;

/* The profile's waits are as they were recorded. */
[[nodiscard]] Error *verdict_init(Verdict *verdict, Names *names, RunCounts counts);
void verdict_deinit(Verdict *verdict);

/* The heaviest expense behind it, or null. Starved threads are known by what they compute. */
const Expense *verdict_culprit(const Verdict *verdict);
