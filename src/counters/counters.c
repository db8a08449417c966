#include "counters/counters.h"

#include "base/map.h"
#include "counters/usage.h"
#include "kernel/event_names.h"
#include "kernel/perf_event.h"
#include "kernel/procfs.h"

#include <errno.h>
#include <sys/ioctl.h>

/* A busy program starts threads for ever, and one that starts meanwhile may or may not inherit. */
enum { MOST_ATTEMPTS = 4 };

/* What reading a group gives, in words. */
enum { READ_COUNT, READ_ENABLED, READ_RUNNING, READ_VALUES };

typedef struct Group {
    VECTOR(int) descriptors; /* the leader's first */
    IdList events;
    IdList residencies; /* the groups that measure its time on its own CPUs; often none */
    size_t place;
    bool starts_itself;
    uint64_t *total, *change;
} Group;

struct Counters {
    CountingOptions *options;
    StringList *notices;
    Sites sites;
    VECTOR(Group) groups;
    Map residency_on_cpu; /* for the site being opened: a group's index, plus one */
    bool is_refused;      /* perf events are, altogether */
};

static void notice(const Counters *counters, char *text)
{
    vector_each(earlier, counters->notices)
        if (string_equals(*earlier, text)) {
            free(text);
            return;
        }
    vector_push(counters->notices, text);
}

/* Gives 0 or an errno. */
static int join_group(const Counters *counters, Group *group, const CountingSite *site,
                      struct perf_event_attr attr, const char *filter)
{
    bool leads = !group->descriptors.count;
    group->place = site->place;
    group->starts_itself = counters->options->starts_at_exec && site->pid;
    attr.read_format =
        PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.sample_period = attr.precise_ip = attr.freq = 0;
    attr.disabled = leads;
    attr.enable_on_exec = leads && group->starts_itself;
    attr.inherit = site->is_inherited && !counters->options->skips_children;
    int descriptor =
        perf_event_open(&attr, site->id, site->cpu, leads ? -1 : group->descriptors.items[0],
                        site->is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
    if (descriptor < 0)
        return errno;
    vector_push(&group->descriptors, descriptor);
    return filter && ioctl(descriptor, PERF_EVENT_IOC_SET_FILTER, filter) != 0 ? EBADMSG : 0;
}

static void keep_group(Counters *counters, Group *group)
{
    if (group->descriptors.count) {
        group->total = NEW_ARRAY(uint64_t, READ_VALUES + group->descriptors.count);
        group->change = NEW_ARRAY(uint64_t, READ_VALUES + group->descriptors.count);
        vector_push(&counters->groups, *group);
    }
    *group = (Group){};
}

static void add_residency(Counters *counters, Group *group, CountingSite site, uint32_t cpu)
{
    site.cpu = (int)cpu;
    Group idle = {};
    if (!map_get(&counters->residency_on_cpu, cpu) &&
        join_group(counters, &idle, &site, perf_event_idle(), nullptr) == 0) {
        keep_group(counters, &idle);
        map_put(&counters->residency_on_cpu, cpu, counters->groups.count);
    }
    if (map_get(&counters->residency_on_cpu, cpu))
        vector_push(&group->residencies, (uint32_t)map_get(&counters->residency_on_cpu, cpu) - 1);
}

static void finish_group(Counters *counters, Group *group, const CountingSite *site, const Pmu *pmu)
{
    if (group->descriptors.count && site->pid && site->cpu >= 0)
        add_residency(counters, group, *site, (uint32_t)site->cpu);
    else if (group->descriptors.count && site->pid && pmu)
        vector_each(cpu, &pmu->cpus)
            add_residency(counters, group, *site, *cpu);
    keep_group(counters, group);
}

/* Gives 0 or an errno. */
static int join_as_permitted(Counters *counters, Group *group, const CountingSite *site,
                             const Pmu *pmu, EventSpec *spec)
{
    struct perf_event_attr attr;
    event_spec_on_pmu(spec, pmu, &attr);
    int number = join_group(counters, group, site, attr, spec->filter);
    if (!perf_event_is_refusal(number) || spec->chose_privilege || attr.exclude_kernel ||
        perf_event_try(&attr) == 0)
        return number;
    if (usage_is_kernels_alone(&attr)) {
        notice(counters,
               string_format("counting user space only (kernel.perf_event_paranoid is %ld)",
                             procfs_setting("perf_event_paranoid", 2)));
        return EOPNOTSUPP; /* It would always read 0. */
    }
    spec->attr.exclude_kernel = spec->attr.exclude_hv = true;
    event_spec_mark_user_only(spec);
    return join_as_permitted(counters, group, site, pmu, spec);
}

static Error *explain(const Counters *counters, const CountingSite *site, const EventSpec *spec,
                      int number)
{
    if (number == EBADMSG)
        return perf_event_filter_error(spec->name);
    if (number == EMFILE)
        return error_advise(error_system(number, "cannot open %s", spec->name),
                            "Each event needs one for each thread or CPU: raise ulimit -Hn.");
    if (number == ENOENT && site->is_cgroup && spec->attr.type == PERF_TYPE_SOFTWARE)
        return error_new("the cgroup cannot be watched: it lacks the perf_event controller");
    /* These come and go, so to pass over them would leave a part of the target uncounted. */
    if (number == ENFILE || number == ENOMEM || number == EBUSY || number == ENOSPC)
        return error_system(number, "the kernel has no room for %s", spec->name);
    if (!perf_event_is_refusal(number))
        return nullptr; /* The event is not supported, or the thread has ended. */
    if (!site->pid)
        return perf_event_error(number, spec->name, PERF_SCOPE_MACHINE);
    if (perf_event_is_refusal(perf_event_try(&spec->attr)))
        return perf_event_error(number, spec->name, PERF_SCOPE_KERNEL);
    const Target *target = &counters->options->target;
    if (id_list_contains(&target->pids, site->pid) || id_list_contains(&target->tids, site->pid))
        return perf_event_process_error(number, site->pid);
    notice(counters, string_format("process %u is left out: no permission", site->pid));
    return nullptr;
}

/* The events from `first` up to `end` were asked for as a group. */
static Error *open_group(Counters *counters, const CountingSite *site, const Pmu *pmu, size_t first,
                         size_t end)
{
    Group group = {};
    Error *error = nullptr;
    for (size_t event = first; event < end && !error; event++) {
        EventSpec *spec = &counters->options->events.items[event];
        if (spec->attr.type == EVENT_TYPE_TOOL ||
            !event_spec_on_pmu(spec, pmu, &(struct perf_event_attr){}))
            continue;
        int number = join_as_permitted(counters, &group, site, pmu, spec);
        Group apart = {};
        if (number == EINVAL && group.descriptors.count &&
            join_as_permitted(counters, &apart, site, pmu, spec) == 0) {
            notice(counters,
                   string_format("%s does not fit its group, and starts another", spec->name));
            finish_group(counters, &group, site, pmu);
            group = apart;
            number = 0;
        }
        if (!number)
            vector_push(&group.events, (uint32_t)event);
        else
            error = explain(counters, site, spec, number);
    }
    finish_group(counters, &group, site, pmu);
    return error;
}

static bool goes_by_cpu(const Counters *counters, const Pmu *pmu, size_t first, size_t end)
{
    struct perf_event_attr attr;
    for (size_t event = first; event < end; event++)
        if (event_spec_on_pmu(&counters->options->events.items[event], pmu, &attr) &&
            perf_event_goes_by_cpu(&attr))
            return true;
    return false;
}

static Error *open_on_pmu(Counters *counters, const CountingSite *site, const Pmu *pmu,
                          size_t first, size_t end)
{
    bool is_by_cpu = counters->options->breakdown == BY_CPU;
    if (pmu->is_shared && !is_by_cpu) {
        /* It counts for everybody, so once is enough whatever the target. */
        vector_each(cpu, &pmu->cpus)
            if (site == counters->sites.all.items)
                TRY(open_group(counters, &(CountingSite){-1, .cpu = (int)*cpu}, pmu, first, end));
        return nullptr;
    }
    if (site->cpu < 0 && goes_by_cpu(counters, pmu, first, end)) {
        CountingSite there = *site;
        vector_each(cpu, &pmu->cpus) {
            there.cpu = (int)*cpu;
            TRY(open_group(counters, &there, pmu, first, end));
        }
        return nullptr;
    }
    bool is_served =
        site->cpu < 0 || !pmu->cpus.count || id_list_contains(&pmu->cpus, (uint32_t)site->cpu);
    return is_served ? open_group(counters, site, pmu, first, end) : nullptr;
}

static Error *open_site(Counters *counters, const CountingSite *site)
{
    const EventSpecList *events = &counters->options->events;
    map_deinit(&counters->residency_on_cpu);
    for (size_t first = 0, end = 0; first < events->count; first = end) {
        for (end++; end < events->count && events->items[end].follows_leader;)
            end++;
        AUTO_VECTOR IdList types = {};
        for (size_t event = first; event < end; event++)
            vector_each(pmu, &events->items[event].pmus) {
                if (!id_list_contains(&types, pmu->type))
                    TRY(open_on_pmu(counters, site, pmu, first, end));
                vector_push(&types, pmu->type);
            }
        if (!types.count)
            TRY(open_group(counters, site, nullptr, first, end));
    }
    return nullptr;
}

static void close_all(Counters *counters)
{
    vector_each(group, &counters->groups) {
        while (group->descriptors.count)
            close(group->descriptors.items[--group->descriptors.count]);
        vector_free(&group->descriptors);
        vector_free(&group->events);
        vector_free(&group->residencies);
        free(group->total);
        free(group->change);
    }
    vector_free(&counters->groups);
    map_deinit(&counters->residency_on_cpu);
    sites_deinit(&counters->sites);
}

static Error *open_all(Counters *counters)
{
    const CountingOptions *options = counters->options;
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        close_all(counters);
        TRY(sites_init(&counters->sites, &options->target, options->breakdown));
        vector_each(site, &counters->sites.all)
            if (!counters->is_refused)
                TRY(open_site(counters, site));
        if (!sites_are_outdated(&counters->sites, &options->target, options->breakdown))
            return nullptr;
    }
    notice(counters, string_copy("threads started while sear attached, and may not be counted"));
    return nullptr;
}

Error *counters_open(CountingOptions *options, StringList *notices, Counters **result)
{
    struct perf_event_attr idle = perf_event_idle();
    int refusal = perf_event_try(&idle);
    Error *error = refusal ? perf_event_error(refusal, "task-clock",
                                              options->target.is_everything ? PERF_SCOPE_MACHINE
                                                                            : PERF_SCOPE_USER)
                           : nullptr;
    if (error && !options->knows_usage)
        return error;
    Counters *counters = NEW(Counters);
    *counters = (Counters){options, notices, .is_refused = refusal};
    if (error) {
        notice(counters, string_format("showing only what getrusage knows: %s", error->message));
        for (char *rest = error->advice, *line; (line = strsep(&rest, "\n"));)
            notice(counters, string_copy(line));
        error_destroy(error);
    }
    if ((error = open_all(counters)))
        counters_destroy(counters);
    else
        *result = counters;
    return error;
}

void counters_destroy(Counters *counters)
{
    if (counters)
        close_all(counters);
    free(counters);
}

void counters_start(const Counters *counters)
{
    vector_each(group, &counters->groups)
        if (!group->starts_itself)
            ioctl(group->descriptors.items[0], PERF_EVENT_IOC_ENABLE, 0);
}

void counters_stop(const Counters *counters)
{
    vector_each(group, &counters->groups)
        ioctl(group->descriptors.items[0], PERF_EVENT_IOC_DISABLE, 0);
}

static void read_group(Group *group)
{
    enum { MOST_TRIES = 1000 };
    size_t words = READ_VALUES + group->descriptors.count, size = words * sizeof(uint64_t);
    ssize_t got;
    /* The kernel refuses while a thread that inherited the group is half made, or half gone. */
    for (int tries = 0; (got = read(group->descriptors.items[0], group->change, size)) < 0 &&
                        errno == ECHILD && tries < MOST_TRIES;
         tries++)
        usleep(100);
    for (size_t word = 0; word < words; word++) {
        uint64_t total = got == (ssize_t)size ? group->change[word] : group->total[word];
        group->change[word] = total - MIN(group->total[word], total);
        group->total[word] = total;
    }
}

typedef struct Sum {
    double value;
    uint64_t wanted_ns, running_ns;
    uint64_t covered_ns; /* the part of the wanted time that the value stands for */
} Sum;

static void add_group(const Counters *counters, const Group *group, const Tally *tally, Sum *sums)
{
    uint64_t running_ns = group->change[READ_RUNNING];
    uint64_t wanted_ns = group->residencies.count ? 0 : group->change[READ_ENABLED];
    vector_each(idle, &group->residencies)
        wanted_ns += counters->groups.items[*idle].change[READ_RUNNING];
    if (running_ns >= wanted_ns - wanted_ns / 10000) /* They were not read at the same instant. */
        wanted_ns = running_ns;
    for (size_t member = 0; member < group->events.count; member++) {
        Count *count = tally_count(tally, group->place, group->events.items[member]);
        Sum *sum = &sums[count - tally->counts];
        count->is_supported = true;
        sum->wanted_ns += wanted_ns;
        sum->running_ns += running_ns;
        if (!running_ns)
            continue;
        sum->value +=
            (double)group->change[READ_VALUES + member] * ((double)wanted_ns / (double)running_ns);
        sum->covered_ns += wanted_ns;
    }
}

void counters_read(Counters *counters, uint64_t elapsed_ns, const struct rusage *usage,
                   Tally *tally)
{
    const EventSpecList *events = tally->events;
    size_t size = counters->sites.places.count * events->count;
    if (!tally->runs++) {
        vector_each(place, &counters->sites.places)
            vector_push(&tally->places, string_copy(*place));
        tally->counts = NEW_ARRAY(Count, size);
    }
    vector_each(group, &counters->groups)
        read_group(group);
    AUTO_FREE Sum *sums = NEW_ARRAY(Sum, size);
    vector_each(group, &counters->groups)
        if (group->place < tally->places.count)
            add_group(counters, group, tally, sums);
    AUTO_FREE bool *is_open = NEW_ARRAY(bool, events->count);
    vector_each(group, &counters->groups)
        vector_each(event, &group->events)
            is_open[*event] = true;
    for (size_t i = 0; i < MIN(size, tally->places.count * events->count); i++) {
        Count *count = &tally->counts[i];
        Sum sum = sums[i];
        if (!is_open[i % events->count] &&
            usage_value(&events->items[i % events->count].attr, elapsed_ns, usage, &sum.value)) {
            count->is_supported = true;
            sum.wanted_ns = sum.running_ns = sum.covered_ns = MAX(elapsed_ns, 1);
        }
        count->enabled_ns += sum.wanted_ns;
        count->running_ns += sum.running_ns;
        if (sum.covered_ns) {
            moments_add(&count->values,
                        sum.value * ((double)sum.wanted_ns / (double)sum.covered_ns));
            count->runs++;
        }
    }
}
