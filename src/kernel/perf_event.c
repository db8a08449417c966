#include "kernel/perf_event.h"

#include "kernel/procfs.h"

#include <errno.h>
#include <sys/syscall.h>

/* Apple's cores refuse to count unless guests are left out, and AMD's IBS refuses if they are. */
static int open_as_given(struct perf_event_attr attr, int tid, int cpu, int group_leader,
                         unsigned long flags)
{
    attr.size = sizeof attr;
    flags |= PERF_FLAG_FD_CLOEXEC;
    int descriptor = (int)syscall(SYS_perf_event_open, &attr, tid, cpu, group_leader, flags);
    if (descriptor >= 0 || errno != EOPNOTSUPP || attr.exclude_guest || attr.exclude_host)
        return descriptor;
    attr.exclude_guest = true;
    descriptor = (int)syscall(SYS_perf_event_open, &attr, tid, cpu, group_leader, flags);
    errno = EOPNOTSUPP;
    return descriptor;
}

static bool refuses_cycles_of(uint64_t pmu_type)
{
    struct perf_event_attr cycles = perf_event_idle();
    cycles.type = PERF_TYPE_HARDWARE;
    cycles.config = PERF_COUNT_HW_CPU_CYCLES | pmu_type << PERF_PMU_TYPE_SHIFT;
    AUTO_CLOSE int descriptor = open_as_given(cycles, 0, -1, -1, 0);
    return descriptor < 0 && (errno == ENOENT || errno == EINVAL);
}

bool perf_event_goes_by_cpu(const struct perf_event_attr *attr)
{
    static _Atomic int answer = -1;
    uint64_t pmu_type = attr->config >> PERF_PMU_TYPE_SHIFT;
    if (!pmu_type || (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE))
        return false;
    if (answer < 0)
        answer = refuses_cycles_of(pmu_type);
    return answer;
}

int perf_event_open(const struct perf_event_attr *attr, int tid, int cpu, int group_leader,
                    unsigned long flags)
{
    struct perf_event_attr fitted = *attr;
    if (perf_event_goes_by_cpu(attr))
        fitted.config &= PERF_HW_EVENT_MASK;
    return open_as_given(fitted, tid, cpu, group_leader, flags);
}

int perf_event_try(const struct perf_event_attr *attr)
{
    AUTO_CLOSE int descriptor = perf_event_open(attr, 0, -1, -1, 0);
    return descriptor < 0 ? errno : 0;
}

struct perf_event_attr perf_event_idle()
{
    return (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .disabled = true,
                                    .exclude_kernel = true};
}

bool perf_event_is_refusal(int number)
{
    return number == EACCES || number == EPERM;
}

static Error *explain_refusal(int number, PerfScope scope)
{
    long paranoid = procfs_setting("perf_event_paranoid", 2);
    static const char *const subjects[] = {[PERF_SCOPE_MACHINE] = "whole CPUs",
                                           [PERF_SCOPE_KERNEL] = "the kernel",
                                           [PERF_SCOPE_USER] = "your own programs"};
    Error *error = error_new("no permission to profile %s: kernel.perf_event_paranoid is %ld",
                             subjects[scope], paranoid);
    error->number = number;
    if (paranoid > (long)scope && number == EACCES) /* A seccomp filter gives EPERM. */
        return error_advise(error,
                            "To allow just that, run:  sudo sysctl kernel.perf_event_paranoid=%d",
                            (int)scope);
    return error_advise(error,
                        "The refusal does not come from that setting, but from a seccomp filter or "
                        "a security module.\nIn a container, add the PERFMON capability "
                        "(docker run --cap-add PERFMON).");
}

Error *perf_event_error(int number, const char *event_name, PerfScope scope)
{
    if (perf_event_is_refusal(number))
        return explain_refusal(number, scope);
    Error *error = error_system(number, "cannot open event %s", event_name);
    if (number == ENOSYS)
        return error_advise(error, "This kernel or sandbox has no perf events.");
    if (number == ENOENT || number == EOPNOTSUPP || number == ENODEV)
        return error_advise(error, "This machine cannot sample it; most virtual machines have no "
                                   "hardware counters. cpu-clock works everywhere.");
    return error;
}

Error *perf_event_process_error(int number, uint32_t pid)
{
    Error *error = error_system(number, "cannot profile process %u", pid);
    if (perf_event_is_refusal(number))
        return error_advise(error, "It belongs to another user, or is protected from tracing. "
                                   "Run sear as its owner, or with sudo.");
    return error;
}

Error *perf_event_filter_error(const char *event_name)
{
    return error_advise(error_new("the kernel refuses the filter for %s", event_name),
                        "A filter compares a tracepoint's fields, as in  'fd == 1 && count > 8'.");
}
