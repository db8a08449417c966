/* perf_event_open, and what its refusals mean. */
#pragma once

#include "base/error.h"

#include <linux/perf_event.h>

/* A descriptor, or -1 with errno set. */
int perf_event_open(const struct perf_event_attr *attr, int tid, int cpu, int group_leader,
                    unsigned long flags);

/* True for a generic event that names its kind of core, where the kernel cannot be told that: on
 * Arm before Linux 6.6. It then counts on the kind of the CPU that it is opened for. */
bool perf_event_goes_by_cpu(const struct perf_event_attr *attr);

/* Opens it on sear itself, and closes it. Gives 0 or an errno. */
int perf_event_try(const struct perf_event_attr *attr);

/* A disabled event that counts nothing, and needs the least privilege. */
struct perf_event_attr perf_event_idle();

/* What the caller was trying to watch, which decides the setting that would allow it. */
typedef enum PerfScope {
    PERF_SCOPE_MACHINE = 0,
    PERF_SCOPE_KERNEL = 1,
    PERF_SCOPE_USER = 2, /* each is the highest perf_event_paranoid that permits it */
} PerfScope;

bool perf_event_is_refusal(int number);

/* Explains why `event_name` could not be opened, with the narrowest fix. */
[[nodiscard]] Error *perf_event_error(int number, const char *event_name, PerfScope scope);
[[nodiscard]] Error *perf_event_process_error(int number, uint32_t pid);
[[nodiscard]] Error *perf_event_filter_error(const char *event_name);
