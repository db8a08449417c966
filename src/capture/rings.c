#include "capture/rings.h"

#include "base/text.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <sys/resource.h>

enum {
    BUFFERED_MS = 50,
    SAMPLES_HELD = 64,
    SMALLEST_UNREMARKABLE = 1 << 20,
    LARGEST_DEFAULT = 16 << 20,
    LARGEST_DEFAULT_TOTAL = 512 << 20,
    LARGEST_TASK_RING = 256 << 10,
    LARGEST_SWITCH_RING = 2 << 20,
    SMALLEST_TASK_RING = 16 << 10,
};

static size_t power_of_two_above(size_t size)
{
    size_t power = (size_t)getpagesize();
    while (power < size)
        power *= 2;
    return power;
}

static size_t default_size(const Plan *plan, size_t cpu_count)
{
    size_t needed = plan->bytes_per_second || !plan->events.count
                        ? plan->bytes_per_second * BUFFERED_MS / 1000
                        : LARGEST_DEFAULT;
    size_t least = plan->sample_size * SAMPLES_HELD;
    size_t size =
        power_of_two_above(MIN(MAX(needed, MAX(least, SMALLEST_UNREMARKABLE)), LARGEST_DEFAULT));
    while (size > SMALLEST_UNREMARKABLE && size * cpu_count > LARGEST_DEFAULT_TOTAL)
        size /= 2;
    return size;
}

static Error *open_ring(Ring *ring, const Plan *plan, uint32_t cpu, size_t size, size_t wake_at)
{
    struct perf_event_attr owner = perf_event_idle();
    owner.use_clockid = owner.watermark = true;
    owner.clockid = plan->tracker.clockid;
    owner.wakeup_watermark = (uint32_t)wake_at;
    int descriptor = perf_event_open(&owner, 0, (int)cpu, -1, 0);
    if (descriptor < 0)
        return perf_event_error(errno, "dummy", PERF_SCOPE_USER);
    int number = ring_map(ring, descriptor, size);
    if (!number)
        return nullptr;
    Error *error = error_system(number, "cannot get a ring buffer of %s", figure_size(size).text);
    error->number = number == EPERM ? ENOMEM : number;
    return error;
}

static Error *open_all(Rings *rings, const Plan *plan, size_t size)
{
    size_t task_size =
        power_of_two_above(MIN(MAX(size / 4, SMALLEST_TASK_RING), LARGEST_TASK_RING));
    vector_each(cpu, &plan->cpus) {
        vector_push(rings, (CpuRings){.cpu = *cpu});
        TRY(open_ring(&vector_last(rings).samples, plan, *cpu, size, size / 2));
        /* A mapped file is opened at once, before it can be deleted or its process can exit. */
        TRY(open_ring(&vector_last(rings).tasks, plan, *cpu, task_size, 1));
        if (plan->polls_waits)
            TRY(open_ring(&vector_last(rings).switches, plan, *cpu, MIN(size, LARGEST_SWITCH_RING),
                          MIN(size, LARGEST_SWITCH_RING)));
    }
    return nullptr;
}

static char *describe_limits()
{
    struct rlimit limit;
    getrlimit(RLIMIT_MEMLOCK, &limit);
    return string_format("ulimit -l is %s, and kernel.perf_event_mlock_kb is %ld for each CPU",
                         limit.rlim_cur == RLIM_INFINITY ? "unlimited"
                                                         : figure_size(limit.rlim_cur).text,
                         procfs_setting("perf_event_mlock_kb", 0));
}

Error *rings_init(Rings *rings, const Plan *plan, size_t size, StringList *notices)
{
    size_t least = power_of_two_above(2 * plan->sample_size);
    size_t wanted = size ? power_of_two_above(size) : default_size(plan, plan->cpus.count);
    bool is_chosen = size != 0;
    if (wanted < least)
        vector_push(notices, string_format("using buffers of %s, the least that holds two samples",
                                           figure_size(least).text));
    Error *error;
    for (size = MAX(wanted, least); (error = open_all(rings, plan, size)); size /= 2) {
        rings_deinit(rings);
        if (error->number != ENOMEM || size == least)
            break;
        error_destroy(error);
    }
    AUTO_FREE char *limits = describe_limits();
    if (error && error->number == ENOMEM)
        return error_advise(error_prefix(error, "locked memory is used up"),
                            "All your recordings share it: %s.\nRaise either, or end another "
                            "recording.",
                            limits);
    if (!error && size < wanted && (is_chosen || size <= SMALLEST_UNREMARKABLE))
        vector_push(notices, string_format("buffers shrunk to %s a CPU to fit locked memory: %s",
                                           figure_size(size).text, limits));
    return error;
}

void rings_deinit(Rings *rings)
{
    vector_each(pair, rings) {
        ring_unmap(&pair->samples);
        ring_unmap(&pair->tasks);
        ring_unmap(&pair->switches);
    }
    vector_free(rings);
}
