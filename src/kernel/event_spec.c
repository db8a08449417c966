#include "kernel/event_spec.h"

void event_spec_deinit(EventSpec *spec)
{
    free(spec->name);
    free(spec->format);
    free(spec->filter);
    free(spec->unit);
    pmus_deinit(&spec->pmus);
}

void event_specs_deinit(EventSpecList *specs)
{
    vector_each(spec, specs)
        event_spec_deinit(spec);
    vector_free(specs);
}

bool event_spec_on_pmu(const EventSpec *spec, const Pmu *pmu, struct perf_event_attr *attr)
{
    *attr = spec->attr;
    vector_each(own, &spec->pmus) {
        if (!pmu || own->type != pmu->type)
            continue;
        if (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE)
            attr->config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
        else
            attr->type = pmu->type;
        return true;
    }
    return !spec->pmus.count;
}

bool event_spec_on_cpu(const EventSpec *spec, uint32_t cpu, struct perf_event_attr *attr)
{
    vector_each(pmu, &spec->pmus)
        if (!pmu->cpus.count || id_list_contains(&pmu->cpus, cpu))
            return event_spec_on_pmu(spec, pmu, attr);
    return event_spec_on_pmu(spec, nullptr, attr);
}

void event_spec_mark_user_only(EventSpec *spec)
{
    AUTO_FREE char *name = spec->name;
    bool has_modifiers =
        strchr(name, '/') || (strchr(name, ':') && !string_starts_with(name, "mem:"));
    spec->name = string_format("%s%su", name, has_modifiers ? "" : ":");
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
