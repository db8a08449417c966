#include "capture/probes.h"

#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <sys/ioctl.h>

void probes_init(Probes *probes, const Plan *plan, const Rings *rings, const IdList *sampled_cpus)
{
    *probes = (Probes){plan, rings, sampled_cpus, .layout_lock = PTHREAD_MUTEX_INITIALIZER,
                       .layout.arch = arch_native()};
    vector_each(event, &plan->events)
        vector_push(&probes->layout.attrs, event->spec.attr);
    if (!plan->events.count) /* The tracker's records need a shape all the same. */
        vector_push(&probes->layout.attrs, plan->tracker);
}

static void close_probe(Probe *probe)
{
    vector_each(descriptor, &probe->samplers)
        close_at_scope_exit(descriptor);
    vector_free(&probe->samplers);
    close_at_scope_exit(&probe->tracker);
    close_at_scope_exit(&probe->switcher);
    probe->tracker = probe->switcher = -1;
}

void probes_remove_all(Probes *probes)
{
    vector_each(probe, &probes->all)
        close_probe(probe);
    vector_free(&probes->all);
}

void probes_deinit(Probes *probes)
{
    probes_remove_all(probes);
    map_deinit(&probes->events_with_paths);
    perf_layout_deinit(&probes->layout);
}

/* Gives 0 or an errno, as do the next three. */
static int open_event(const Probe *probe, struct perf_event_attr attr, int leader, const Ring *ring,
                      int *descriptor)
{
    const Subject *subject = &probe->subject;
    attr.inherit = subject->kind == SUBJECT_THREAD && !(attr.sample_period && subject->is_alone);
    *descriptor = perf_event_open(&attr, subject->kind == SUBJECT_EVERYTHING ? -1 : subject->id,
                                  (int)probe->rings->cpu, leader,
                                  subject->kind == SUBJECT_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
    if (*descriptor < 0 || ioctl(*descriptor, PERF_EVENT_IOC_SET_OUTPUT, ring->descriptor) != 0)
        return errno;
    return 0;
}

static int equip_sampler(Probes *probes, size_t index, int descriptor)
{
    const PlannedEvent *event = &probes->plan->events.items[index];
    uint64_t id;
    if (ioctl(descriptor, PERF_EVENT_IOC_ID, &id) != 0)
        return errno;
    pthread_mutex_lock(&probes->layout_lock);
    map_put(&probes->layout.index_by_id, id, index + 1);
    pthread_mutex_unlock(&probes->layout_lock);
    probes->was_filter_refused =
        event->spec.filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, event->spec.filter) != 0;
    if (probes->was_filter_refused)
        return EINVAL;
    if (event->has_bpf_stacks)
        return copier_attach_stacks(probes->plan->copier, descriptor);
    if (!event->bpf_paths || map_get(&probes->events_with_paths, event->spec.attr.config))
        return 0;
    map_put(&probes->events_with_paths, event->spec.attr.config, true);
    return copier_attach_paths(probes->plan->copier, descriptor, event->bpf_paths);
}

static int open_samplers(Probes *probes, Probe *probe)
{
    int leader = -1;
    for (size_t index = 0; index < probes->plan->events.count; index++) {
        const EventSpec *spec = &probes->plan->events.items[index].spec;
        leader = spec->follows_leader ? leader : -1;
        vector_push(&probe->samplers, -1);
        int *descriptor = &vector_last(&probe->samplers);
        struct perf_event_attr attr;
        if (!event_spec_on_cpu(spec, probe->rings->cpu, &attr))
            continue;
        probes->failed_event = spec->name;
        int number = open_event(probe, attr, leader, &probe->rings->samples, descriptor);
        if (number || (number = equip_sampler(probes, index, *descriptor)))
            return number;
        leader = leader < 0 ? *descriptor : leader;
    }
    return 0;
}

static int open_switcher(const Probes *probes, Probe *probe)
{
    struct perf_event_attr attr = probes->plan->tracker;
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
    attr.mmap = attr.mmap2 = attr.mmap_data = attr.ksymbol = false;
    attr.context_switch = true;
    return open_event(probe, attr, -1, &probe->rings->switches, &probe->switcher);
}

static int open_probe(Probes *probes, Probe *probe)
{
    const IdList *cpus = probes->sampled_cpus;
    probes->failed_event = nullptr;
    int number =
        open_event(probe, probes->plan->tracker, -1, &probe->rings->tasks, &probe->tracker);
    if (!number && probe->subject.is_sampled && probes->plan->polls_waits)
        number = open_switcher(probes, probe);
    if (!number && probe->subject.is_sampled &&
        (!cpus->count || id_list_contains(cpus, probe->rings->cpu)))
        number = open_samplers(probes, probe);
    if (number)
        close_probe(probe);
    return number;
}

int probes_add(Probes *probes, Subject subject)
{
    vector_each(rings, probes->rings) {
        vector_push(&probes->all, (Probe){subject, rings, .tracker = -1, .switcher = -1});
        int number = open_probe(probes, &vector_last(&probes->all));
        bool is_offline = number == ENODEV && !probes->failed_event;
        if (number && !is_offline)
            return number;
    }
    return 0;
}

static void enable(int descriptor, bool enabled)
{
    if (descriptor >= 0)
        ioctl(descriptor, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/* Members first, so that a group starts as one. */
static void enable_samplers(const Probe *probe, bool enabled)
{
    for (size_t index = probe->samplers.count; index-- > 0;)
        enable(probe->samplers.items[index], enabled);
}

void probes_enable_trackers(const Probes *probes, bool enabled)
{
    vector_each(probe, &probes->all) {
        enable(probe->tracker, enabled);
        enable(probe->switcher, enabled);
    }
}

void probes_enable_samplers(Probes *probes, bool enabled)
{
    probes->is_sampling = enabled;
    vector_each(probe, &probes->all)
        enable_samplers(probe, enabled);
}

typedef struct Reading {
    uint64_t count, running_ns, lost;
} Reading;

static Reading read_event(int descriptor)
{
    Reading reading = {};
    return read(descriptor, &reading, sizeof reading) > 0 ? reading : (Reading){};
}

bool probes_revive(Probes *probes)
{
    bool has_revived = false;
    vector_each(probe, &probes->all) {
        if (probe->subject.kind == SUBJECT_THREAD)
            break; /* A thread's events wait for it on any CPU. */
        /* A cgroup's clock also stands still while it idles, so there only being offline counts. */
        uint64_t tracked_ns = read_event(probe->tracker).running_ns;
        bool is_dead = probe->subject.kind == SUBJECT_EVERYTHING
                           ? tracked_ns == probe->tracked_ns
                           : !procfs_is_cpu_online(probe->rings->cpu);
        probe->tracked_ns = tracked_ns;
        if (is_dead)
            close_probe(probe);
        if (probe->tracker >= 0 || open_probe(probes, probe) != 0)
            continue;
        enable(probe->tracker, true);
        enable(probe->switcher, true);
        enable_samplers(probe, probes->is_sampling);
        has_revived = true;
    }
    return has_revived;
}

uint64_t probes_cpu_time_ns(const Probes *probes)
{
    size_t timing = 0;
    for (size_t index = probes->layout.attrs.count; index-- > 0;)
        timing = event_follows_cpu_time(&probes->layout.attrs.items[index]) ? index : timing;
    uint64_t total = 0;
    vector_each(probe, &probes->all)
        if (probe->subject.kind == SUBJECT_THREAD && probe->samplers.count)
            total += read_event(probe->samplers.items[timing]).running_ns;
    return total;
}

uint64_t probes_lost_samples(const Probes *probes)
{
    uint64_t total = 0;
    vector_each(probe, &probes->all)
        vector_each(descriptor, &probe->samplers)
            total += read_event(*descriptor).lost;
    return total;
}
