#include "counters/available.h"

#include "counters/topdown.h"
#include "kernel/event_catalog.h"
#include "kernel/event_parser.h"
#include "kernel/perf_event.h"

typedef struct Trial {
    unsigned kinds;
    EventVisitor visitor;
    int tracepoints_work; /* -1 until one has been tried: closing each would wait for RCU */
} Trial;

static bool can_open_attr(struct perf_event_attr attr, const Pmu *pmu)
{
    attr.disabled = true;
    if (pmu && pmu->is_shared && pmu->cpus.count) {
        AUTO_CLOSE int descriptor = perf_event_open(&attr, -1, (int)pmu->cpus.items[0], -1, 0);
        return descriptor >= 0;
    }
    int number = perf_event_try(&attr);
    attr.exclude_kernel = attr.exclude_hv = true;
    if (perf_event_is_refusal(number) && attr.type != PERF_TYPE_TRACEPOINT)
        number = perf_event_try(&attr);
    return !number;
}

static bool can_open_named(const char *name)
{
    AUTO(event_specs_deinit) EventSpecList specs = {};
    Error *error = event_parser_parse(&specs, name, PMU_DIRECTORY);
    bool is_parsed = !error;
    error_destroy(error);
    if (!is_parsed)
        return false;
    const EventSpec *spec = specs.items;
    struct perf_event_attr attr;
    vector_each(pmu, &spec->pmus)
        if (event_spec_on_pmu(spec, pmu, &attr) && can_open_attr(attr, pmu))
            return true;
    return !spec->pmus.count && can_open_attr(spec->attr, nullptr);
}

bool available_counters()
{
    return can_open_named("cycles");
}

static bool can_open(Trial *trial, const EventEntry *entry)
{
    if (entry->kind == KIND_TRACEPOINT && trial->tracepoints_work < 0)
        trial->tracepoints_work = can_open_attr(entry->attr, nullptr);
    /* The core's own metrics open only behind `slots`. */
    if (entry->kind == KIND_PMU && strstr(entry->name, "/topdown-"))
        return available_counters();
    return entry->kind == KIND_TOOL ||
           (entry->kind == KIND_TRACEPOINT ? trial->tracepoints_work
            : entry->kind == KIND_VENDOR   ? can_open_attr(entry->attr, nullptr)
                                           : can_open_named(entry->name));
}

static void try_entry(void *context, const EventEntry *entry)
{
    Trial *trial = context;
    if (trial->kinds >> entry->kind & 1 && can_open(trial, entry))
        trial->visitor.visit(trial->visitor.context, entry);
}

static void each_metric(EventVisitor visitor)
{
    static const EventEntry levels[] = {
        {"TopDownL1", nullptr,
         "Issue slots: lost to the front end, to the back end or to bad speculation, or used",
         .kind = KIND_METRIC},
        {"TopDownL2", nullptr, "The same, with each share split by its cause",
         .kind = KIND_METRIC}};
    CpuModel cpu = cpu_model_read();
    AUTO(topdown_deinit) TopDown topdown = {};
    topdown_choose(&topdown, &cpu, false);
    int depth = 0;
    vector_each(core, &topdown.cores)
        depth = MAX(depth, core_model_depth(core->model));
    for (int level = 0; level < MIN(depth, (int)LENGTH(levels)); level++)
        visitor.visit(visitor.context, &levels[level]);
}

void available_events_each(unsigned kinds, EventVisitor visitor, StringList *gaps)
{
    const unsigned hardware =
        1U << KIND_HARDWARE | 1U << KIND_CACHE | 1U << KIND_VENDOR | 1U << KIND_METRIC;
    bool has_counters = available_counters();
    if (!has_counters && kinds & hardware)
        vector_push(gaps,
                    string_copy("no hardware counter can be opened here; sear doctor says why"));
    Trial trial = {kinds, visitor, -1};
    event_catalog_each(PMU_DIRECTORY, (EventVisitor){try_entry, &trial});
    if (kinds >> KIND_TRACEPOINT & 1)
        event_catalog_each_tracepoint((EventVisitor){try_entry, &trial});
    if (kinds >> KIND_TRACEPOINT & 1 && trial.tracepoints_work <= 0)
        vector_push(gaps, string_copy("tracepoints need root, or access to /sys/kernel/tracing"));
    if (kinds >> KIND_METRIC & 1 && has_counters)
        each_metric(visitor);
}
