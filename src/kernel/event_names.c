#include "kernel/event_names.h"

#include "base/memory.h"

typedef struct NamedEvent {
    const char *name, *alias;
    EventListKind kind;
    uint32_t type;
    uint64_t config;
    const char *description;
} NamedEvent;

#define HARDWARE(id) KIND_HARDWARE, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) KIND_SOFTWARE, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define TOOL(id) KIND_TOOL, EVENT_TYPE_TOOL, TOOL_##id

static const NamedEvent named_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Clock cycles, at the speed of the moment"},
    {"instructions", "", HARDWARE(INSTRUCTIONS), "Instructions that were completed"},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES), "Accesses to the last cache, as a rule"},
    {"cache-misses", "", HARDWARE(CACHE_MISSES), "Those of them that missed"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Jumps, calls and returns"},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES), "Branches that were predicted wrongly"},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES), "Cycles of the bus clock"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles spent waiting for instructions"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles spent waiting for data, or for a free unit"},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal speed"},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK), "Time on a CPU, by that CPU's timer"},
    {"task-clock", "", SOFTWARE(TASK_CLOCK), "Time on a CPU, by the task's own clock"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS), "Accesses to a page that was not mapped"},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN), "Page faults that were served from memory"},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults that waited for a disk"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left its CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "Moves to another CPU"},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS),
     "Unaligned accesses that the kernel fixed"},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"dummy", "", SOFTWARE(DUMMY), "Counts nothing"},
    {"duration_time", "", TOOL(ELAPSED), "Elapsed nanoseconds"},
    {"user_time", "", TOOL(USER), "A command's nanoseconds in user space"},
    {"system_time", "", TOOL(SYSTEM), "A command's nanoseconds in the kernel"},
    {"peak_memory", "", TOOL(PEAK_MEMORY), "The most resident bytes of any process of a command"},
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
        return found(attr, PERF_TYPE_RAW, strtoull(name + 1, nullptr, 16));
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

static void each_cache_event(EventVisitor visitor)
{
    static const char *const subjects[LENGTH(caches)] = {
        "level 1 data cache", "level 1 instruction cache", "last-level cache",   "data TLB",
        "instruction TLB",    "branch predictor",          "local node's memory"};
    static const char *const operations[] = {"Reads from", "Writes to", "Prefetches into"};
    for (size_t cache = 0; cache < LENGTH(caches); cache++)
        for (size_t operation = 0; operation < LENGTH(cache_operations); operation++)
            for (size_t misses = 0; misses < 2; misses++) {
                AUTO_FREE char *name =
                    string_format("%s%s", caches[cache], cache_operations[operation][misses]);
                AUTO_FREE char *meaning =
                    string_format("%s the %s%s", operations[operation], subjects[cache],
                                  misses ? " that missed" : "");
                EventEntry entry = {name, .description = meaning, .kind = KIND_CACHE};
                find_cache_event(name, &entry.attr);
                visitor.visit(visitor.context, &entry);
            }
}

void event_names_each(EventVisitor visitor)
{
    array_each(event, named_events)
        visitor.visit(visitor.context,
                      &(EventEntry){event->name,
                                    *event->alias ? event->alias : nullptr,
                                    event->description,
                                    event->kind,
                                    {.type = event->type, .config = event->config}});
    each_cache_event(visitor);
}
