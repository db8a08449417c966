#include "kernel/vendor_events.h"

#include "base/library.h"

#include <ctype.h>

/* Its header would otherwise bring an old copy of the kernel's. */
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

#define FUNCTIONS(each)                                                                            \
    each(pfm_initialize) each(pfm_get_os_event_encoding) each(pfm_get_pmu_info)                    \
        each(pfm_get_event_info) each(pfm_get_event_attr_info) each(pfm_get_event_next)

static struct {
    FUNCTIONS(LIBRARY_POINTER)
} pfm;

static bool is_ready()
{
    static bool has_tried, is_loaded;
    if (!has_tried) {
        Error *error = LIBRARY_LOAD("libpfm.so.4", "libpfm4", FUNCTIONS, &pfm);
        is_loaded = !error && pfm.pfm_initialize() == PFM_SUCCESS;
        error_destroy(error);
    }
    has_tried = true;
    return is_loaded;
}

bool vendor_events_find(const char *name, struct perf_event_attr *attr)
{
    struct perf_event_attr encoded = {.size = sizeof encoded};
    pfm_perf_encode_arg_t request = {&encoded, .size = sizeof request};
    if (!*name || !is_ready() ||
        pfm.pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) ||
        (encoded.type != PERF_TYPE_RAW && encoded.type < PERF_TYPE_MAX))
        return false;
    attr->type = encoded.type;
    attr->config |= encoded.config;
    attr->config1 |= encoded.config1;
    attr->config2 |= encoded.config2;
    return true;
}

/* False if it cannot be counted as it stands. */
static bool visit(EventVisitor visitor, const char *event, const char *mask, const char *meaning)
{
    AUTO_FREE char *name = string_format("%s%s%s", event, *mask ? "." : "", mask);
    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    EventEntry entry = {name, .description = meaning, .kind = KIND_VENDOR};
    if (!vendor_events_find(name, &entry.attr))
        return false;
    visitor.visit(visitor.context, &entry);
    return true;
}

static void visit_event(EventVisitor visitor, int index)
{
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm.pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    bool has_masks = false;
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm.pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            has_masks |= visit(visitor, event.name, mask.name, mask.desc);
    }
    if (!has_masks)
        visit(visitor, event.name, "", event.desc);
}

void vendor_events_each(EventVisitor visitor)
{
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX && is_ready(); id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm.pfm_get_pmu_info(id, &pmu) == PFM_SUCCESS && pmu.is_present &&
            pmu.type == PFM_PMU_TYPE_CORE)
            for (int event = pmu.first_event; event != -1; event = pfm.pfm_get_event_next(event))
                visit_event(visitor, event);
    }
}
