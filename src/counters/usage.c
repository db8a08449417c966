#include "counters/usage.h"

#include "kernel/event_names.h"

static double nanoseconds(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

bool usage_value(const struct perf_event_attr *attr, uint64_t elapsed_ns,
                 const struct rusage *usage, double *value)
{
    *value = (double)elapsed_ns;
    if (attr->type == EVENT_TYPE_TOOL && attr->config == TOOL_ELAPSED)
        return true;
    if (!usage || attr->exclude_kernel || attr->exclude_user)
        return false;
    double user_ns = nanoseconds(usage->ru_utime), system_ns = nanoseconds(usage->ru_stime);
    const struct {
        uint32_t type;
        uint64_t config;
        double value;
    } known[] = {
        {EVENT_TYPE_TOOL, TOOL_USER, user_ns},
        {EVENT_TYPE_TOOL, TOOL_SYSTEM, system_ns},
        {EVENT_TYPE_TOOL, TOOL_PEAK_MEMORY, (double)usage->ru_maxrss * 1024},
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, user_ns + system_ns},
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, user_ns + system_ns},
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS,
         (double)(usage->ru_minflt + usage->ru_majflt)},
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, (double)usage->ru_minflt},
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, (double)usage->ru_majflt},
        {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES,
         (double)(usage->ru_nvcsw + usage->ru_nivcsw)},
    };
    array_each(event, known)
        if (event->type == attr->type && event->config == attr->config) {
            *value = event->value;
            return true;
        }
    return false;
}

bool usage_is_kernels_alone(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                attr->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}
