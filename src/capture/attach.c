#include "capture/attach.h"

#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

/* A busy program starts threads for ever, but by then each inherits from one that we hold. */
enum { MOST_SCANS = 4, OTHER_DESCRIPTORS = 64 };

void target_processes(const Target *target, IdList *pids)
{
    vector_each(pid, &target->pids)
        vector_push(pids, *pid);
    if (!pids->count)
        vector_push(pids, target->child);
    procfs_add_descendants(pids);
}

/* Gives 0 or an errno. */
static int open_on_cpu(Attachment *attachment, uint32_t tid, const CpuRings *rings)
{
    const Plan *plan = attachment->plan;
    int descriptor = perf_event_open(&plan->tracker, (int)tid, (int)rings->cpu, -1, 0);
    if (descriptor < 0)
        return errno;
    vector_push(&attachment->trackers, descriptor);
    if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, rings->tasks.descriptor) != 0)
        return errno;
    for (size_t index = 0; index < plan->events.count; index++) {
        descriptor =
            perf_event_open(&plan->events.items[index].attr, (int)tid, (int)rings->cpu, -1, 0);
        if (descriptor < 0)
            return errno;
        vector_push(&attachment->samplers, descriptor);
        uint64_t id;
        if (ioctl(descriptor, PERF_EVENT_IOC_SET_OUTPUT, rings->samples.descriptor) != 0 ||
            ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0)
            return errno;
        map_put(&attachment->layout.index_by_id, id, index + 1);
    }
    return 0;
}

static int open_on_thread(Attachment *attachment, uint32_t tid)
{
    vector_each(rings, attachment->rings) {
        int number = open_on_cpu(attachment, tid, rings);
        if (number)
            return number;
    }
    return 0;
}

static Error *explain_failure(const Attachment *attachment, int number, uint32_t pid,
                              size_t thread_count)
{
    if (number == EMFILE) {
        size_t needed =
            OTHER_DESCRIPTORS +
            (thread_count * (attachment->plan->events.count + 1) + 2) * attachment->rings->count;
        struct rlimit limit;
        getrlimit(RLIMIT_NOFILE, &limit);
        return error_advise(error_new("watching %zu threads on %zu CPUs needs %zu descriptors, and "
                                      "the hard limit is %llu",
                                      thread_count, attachment->rings->count, needed,
                                      (unsigned long long)limit.rlim_max),
                            "To raise it for this shell, run:  sudo prlimit --pid $$ --nofile=%zu",
                            needed);
    }
    Error *error = error_system(number, "cannot profile process %u", pid);
    if (perf_event_is_refusal(number))
        return error_advise(error, "It belongs to another user, or is protected from tracing. "
                                   "Run sear as its owner, or with sudo.");
    return error;
}

typedef struct Scan {
    const Target *target;
    Map seen; /* threads, and processes that refused */
    size_t opened;
    StringList *notices;
} Scan;

static size_t count_threads(const IdList *pids)
{
    AUTO_VECTOR IdList tids = {0};
    vector_each(pid, pids)
        procfs_threads(*pid, &tids);
    return tids.count;
}

/* Gives 0 or an errno. Threads that have just ended are no failure. */
static int open_on_process(Attachment *attachment, Scan *scan, uint32_t pid)
{
    AUTO_VECTOR IdList tids = {0};
    procfs_threads(pid, &tids);
    int failure = 0;
    vector_each(tid, &tids) {
        if (map_get(&scan->seen, *tid))
            continue;
        map_put(&scan->seen, *tid, true);
        int number = failure ? failure : open_on_thread(attachment, *tid);
        scan->opened += !number;
        failure = number == ESRCH || number == ENOENT ? 0 : number;
    }
    return failure;
}

static Error *scan_once(Attachment *attachment, Scan *scan)
{
    AUTO_VECTOR IdList pids = {0};
    target_processes(scan->target, &pids);
    vector_each(pid, &pids) {
        bool is_named = id_list_contains(&scan->target->pids, *pid);
        int number = *pid == (uint32_t)getpid() ? 0 : open_on_process(attachment, scan, *pid);
        if (perf_event_is_refusal(number) && !is_named)
            vector_push(scan->notices,
                        string_format("descendant %u is left out: no permission", *pid));
        else if (number)
            return explain_failure(attachment, number, *pid, count_threads(&pids));
    }
    return NULL;
}

static Error *open_on_running(Attachment *attachment, const Target *target, StringList *notices)
{
    vector_each(pid, &target->pids)
        if (!procfs_is_running(*pid))
            return error_new("no process has the id %u", *pid);
    Scan scan = {target, .notices = notices};
    Error *error = scan_once(attachment, &scan);
    for (int round = 1; !error && scan.opened && round < MOST_SCANS; round++) {
        scan.opened = 0;
        error = scan_once(attachment, &scan);
        attachment->may_have_twins |= scan.opened != 0;
    }
    map_deinit(&scan.seen);
    return error;
}

Error *attachment_init(Attachment *attachment, const Target *target, const Plan *plan,
                       const Rings *rings, StringList *notices)
{
    *attachment = (Attachment){plan, rings, .layout.arch = arch_native()};
    vector_each(spec, &plan->events)
        vector_push(&attachment->layout.attrs, spec->attr);
    if (target->pids.count)
        return open_on_running(attachment, target, notices);
    int number = open_on_thread(attachment, target->child);
    return number ? explain_failure(attachment, number, target->child, 1) : NULL;
}

void attachment_deinit(Attachment *attachment)
{
    vector_each(descriptor, &attachment->samplers)
        close(*descriptor);
    vector_each(descriptor, &attachment->trackers)
        close(*descriptor);
    vector_free(&attachment->samplers);
    vector_free(&attachment->trackers);
    perf_layout_deinit(&attachment->layout);
    map_deinit(&attachment->chosen_twins);
}

void attachment_enable(const Attachment *attachment, bool enabled)
{
    unsigned long request = enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE;
    vector_each(descriptor, &attachment->trackers)
        ioctl(*descriptor, request, 0);
    vector_each(descriptor, &attachment->samplers)
        ioctl(*descriptor, request, 0);
}

static uint64_t twin_key(uint32_t tid, uint32_t cpu, size_t event_index)
{
    return map_pair(tid, cpu << 16 | (uint32_t)event_index);
}

bool attachment_is_duplicate(Attachment *attachment, const Event *event)
{
    if (!attachment->may_have_twins)
        return false;
    if (event->kind == EVENT_EXIT) {
        vector_each(rings, attachment->rings)
            for (size_t index = 0; index < attachment->plan->events.count; index++)
                map_remove(&attachment->chosen_twins, twin_key(event->tid, rings->cpu, index));
    }
    if (event->kind != EVENT_SAMPLE)
        return false;
    uint64_t key = twin_key(event->tid, event->sample.cpu, event->sample.event_index);
    if (!map_get(&attachment->chosen_twins, key))
        map_put(&attachment->chosen_twins, key, event->sample.source_id);
    return map_get(&attachment->chosen_twins, key) != event->sample.source_id;
}

/* Each event was set up to give one figure after its count. */
static uint64_t read_figure(int descriptor)
{
    uint64_t values[2];
    return read(descriptor, values, sizeof values) == sizeof values ? values[1] : 0;
}

uint64_t attachment_cpu_time_ns(const Attachment *attachment)
{
    uint64_t total = 0;
    vector_each(descriptor, &attachment->trackers)
        total += read_figure(*descriptor);
    return total;
}

uint64_t attachment_lost_samples(const Attachment *attachment)
{
    uint64_t total = 0;
    vector_each(descriptor, &attachment->samplers)
        total += read_figure(*descriptor);
    return total;
}
