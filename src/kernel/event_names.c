#include "kernel/event_names.h"

#include "base/memory.h"

typedef struct NamedEvent {
    const char *name, *alias;
    uint32_t type;
    uint64_t config;
} NamedEvent;

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id

static const NamedEvent named_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", "", HARDWARE(INSTRUCTIONS)},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES)},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK)},
    {"task-clock", "", SOFTWARE(TASK_CLOCK)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS)},
    {"dummy", "", SOFTWARE(DUMMY)},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS)},
};

static const char *const caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
    [PERF_COUNT_HW_CACHE_LL] = "LLC",        [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
    [PERF_COUNT_HW_CACHE_ITLB] = "iTLB",     [PERF_COUNT_HW_CACHE_BPU] = "branch",
    [PERF_COUNT_HW_CACHE_NODE] = "node"};

static const char *const cache_operations[][2] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"-loads", "-load-misses"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"-stores", "-store-misses"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"-prefetches", "-prefetch-misses"}};

static bool found(struct perf_event_attr *attr, uint32_t type, uint64_t config)
{
    attr->type = type;
    attr->config = config;
    return true;
}

static bool find_cache_event(const char *name, struct perf_event_attr *attr)
{
    for (size_t cache = 0; cache < LENGTH(caches); cache++) {
        size_t length = strlen(caches[cache]);
        if (strncasecmp(name, caches[cache], length) != 0)
            continue;
        for (size_t operation = 0; operation < LENGTH(cache_operations); operation++)
            for (size_t misses = 0; misses < 2; misses++)
                if (strcasecmp(name + length, cache_operations[operation][misses]) == 0)
                    return found(attr, PERF_TYPE_HW_CACHE, cache | operation << 8 | misses << 16);
    }
    return false;
}

bool event_names_find(const char *name, struct perf_event_attr *attr)
{
    if (!*name)
        return false;
    array_each(event, named_events)
        if (string_equals(name, event->name) || string_equals(name, event->alias))
            return found(attr, event->type, event->config);
    size_t digits = strspn(name + 1, "0123456789abcdefABCDEF");
    if (name[0] == 'r' && digits && digits <= 16 && !name[1 + digits])
        return found(attr, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
    return find_cache_event(name, attr);
}

char *event_names_describe(const struct perf_event_attr *attr)
{
    const char *modifier = attr->exclude_kernel ? ":u" : attr->exclude_user ? ":k" : "";
    uint32_t config = (uint32_t)attr->config;
    uint8_t cache = config & 0xff, operation = config >> 8 & 0xff;
    array_each(event, named_events)
        if (event->type == attr->type && event->config == config)
            return string_format("%s%s", event->name, modifier);
    if (attr->type == PERF_TYPE_HW_CACHE && cache < LENGTH(caches) &&
        operation < LENGTH(cache_operations))
        return string_format("%s%s%s", caches[cache], cache_operations[operation][config >> 16 & 1],
                             modifier);
    if (attr->type == PERF_TYPE_RAW)
        return string_format("r%llx%s", attr->config, modifier);
    return string_format("type %u, config %#llx%s", attr->type, attr->config, modifier);
}
