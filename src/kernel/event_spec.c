#include "kernel/event_spec.h"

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
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS)},
};

static Error *look_up(const char *name, struct perf_event_attr *attr)
{
    array_each(event, named_events) {
        if (*name && (string_equals(name, event->name) || string_equals(name, event->alias))) {
            attr->type = event->type;
            attr->config = event->config;
            return NULL;
        }
    }
    return error_advise(error_new("unknown event '%s'", name),
                        "Common ones are cpu-clock, page-faults, context-switches, cycles, "
                        "instructions, cache-misses and branch-misses.");
}

static Error *apply_modifiers(EventSpec *spec, const char *modifiers)
{
    unsigned precision = 0;
    for (const char *at = modifiers; *at; at++) {
        if (!strchr("ukhpP", *at))
            return error_advise(error_new("unknown modifier '%c' in event '%s'", *at, spec->name),
                                "The modifiers are u (user), k (kernel), h (hypervisor), "
                                "p to ppp (precision) and P (best precision).");
        precision += *at == 'p';
    }
    if (precision > 3)
        return error_new("event '%s' asks for more precision than ppp", spec->name);
    spec->attr.precise_ip = precision & 3;
    spec->wants_best_precision = strchr(modifiers, 'P');
    spec->chose_privilege = strpbrk(modifiers, "ukh");
    if (spec->chose_privilege) {
        spec->attr.exclude_user = !strchr(modifiers, 'u');
        spec->attr.exclude_kernel = !strchr(modifiers, 'k');
        spec->attr.exclude_hv = !strchr(modifiers, 'h');
    }
    return NULL;
}

Error *event_specs_parse(EventSpecList *specs, const char *text)
{
    AUTO_FREE char *copy = string_copy(text);
    for (char *rest = copy, *modifiers; (modifiers = strsep(&rest, ","));) {
        vector_push(specs, (EventSpec){.name = string_copy(modifiers)});
        EventSpec *spec = &vector_last(specs);
        TRY(look_up(strsep(&modifiers, ":"), &spec->attr));
        TRY(apply_modifiers(spec, modifiers ? modifiers : ""));
    }
    return NULL;
}

void event_specs_deinit(EventSpecList *specs)
{
    vector_each(spec, specs)
        free(spec->name);
    vector_free(specs);
}

bool event_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_follows_cpu_time(const struct perf_event_attr *attr)
{
    return event_is_clock(attr) ||
           (attr->type == PERF_TYPE_HARDWARE && (uint32_t)attr->config == PERF_COUNT_HW_CPU_CYCLES);
}
