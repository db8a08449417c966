#include "kernel/memory_events.h"

#include "base/buffer.h"
#include "kernel/event_parser.h"

enum { USUAL_LATENCY = 30, IBS_LATENCY_STEP = 128, MOST_IBS_LATENCY = 2048 };

static bool has_file(const char *directory, const char *pmu, const char *file)
{
    AUTO_FREE char *path = string_format("%s/%s/%s", directory, pmu, file);
    return access(path, F_OK) == 0;
}

static void name_intel_events(Buffer *text, const MemorySampling *sampling, const char *directory,
                              const char *pmu)
{
    uint32_t latency = sampling->least_latency ? sampling->least_latency : USUAL_LATENCY;
    /* From Sapphire Rapids and Alder Lake on, a load's source is right only behind this leader. */
    if (!(sampling->skipped & ACCESS_READS) && has_file(directory, pmu, "events/mem-loads-aux"))
        buffer_format(text, ",{%s/mem-loads-aux/,%s/mem-loads,ldlat=%u/P}", pmu, pmu, latency);
    else if (!(sampling->skipped & ACCESS_READS))
        buffer_format(text, ",%s/mem-loads,ldlat=%u/P", pmu, latency);
    if (!(sampling->skipped & ACCESS_WRITES) && has_file(directory, pmu, "events/mem-stores"))
        buffer_format(text, ",%s/mem-stores/P", pmu);
}

/* IBS picks operations of every kind. From Zen 5 on it can keep just the slow loads. */
static Error *name_ibs_event(Buffer *text, uint32_t latency, const char *directory,
                             StringList *notices)
{
    bool filters = latency && has_file(directory, "ibs_op", "format/ldlat");
    if (filters && (latency % IBS_LATENCY_STEP || latency > MOST_IBS_LATENCY))
        return error_new("on this processor --ldlat takes a multiple of %d, up to %d",
                         IBS_LATENCY_STEP, MOST_IBS_LATENCY);
    if (latency && !filters)
        vector_push(
            notices,
            string_copy("this processor cannot filter by latency, so --ldlat does nothing"));
    if (filters)
        buffer_format(text, ",ibs_op/ldlat=%u/", latency);
    else
        buffer_append_string(text, ",ibs_op//");
    return nullptr;
}

Error *memory_events_add(EventSpecList *specs, const MemorySampling *sampling,
                         const char *directory, StringList *notices)
{
    AUTO_VECTOR Buffer text = {};
    AUTO(pmus_deinit) PmuList intel = {};
    pmus_add_owners(&intel, directory, "events/mem-loads");
    vector_each(pmu, &intel)
        name_intel_events(&text, sampling, directory, pmu->name);
    if (has_file(directory, "ibs_op", "type"))
        TRY(name_ibs_event(&text, sampling->least_latency, directory, notices));
    return text.count ? event_parser_parse(specs, buffer_string(&text) + 1, directory) : nullptr;
}
