#include "kernel/event_catalog.h"

#include "base/buffer.h"
#include "base/spelling.h"
#include "kernel/pmu.h"
#include "kernel/procfs.h"
#include "kernel/tracefs.h"
#include "kernel/vendor_events.h"

static void each_pmu_event(const char *directory, EventVisitor visitor)
{
    AUTO(string_list_deinit) StringList pmus = {};
    procfs_list(&pmus, "%s/*/events", directory);
    vector_each(path, &pmus) {
        AUTO(string_list_deinit) StringList events = {};
        procfs_list(&events, "%s/*", *path);
        *strrchr(*path, '/') = '\0';
        vector_each(event, &events) {
            AUTO_FREE char *name = string_format("%s/%s/", basename(*path), basename(*event));
            AUTO_FREE char *fields = procfs_read("%s", *event);
            if (fields && strchr(fields, '=')) /* The others give a unit or a scale. */
                visitor.visit(visitor.context,
                              &(EventEntry){name, basename(*event), fields, .kind = KIND_PMU});
        }
    }
}

void event_catalog_each(const char *pmu_directory, EventVisitor visitor)
{
    event_names_each(visitor);
    each_pmu_event(pmu_directory, visitor);
    vendor_events_each(visitor);
}

/* Each has a line such as "field:char comm[16]; offset:8; ...". */
static char *field_names(const char *format)
{
    Buffer names = {};
    for (const char *at = format, *end; (at = strstr(at, "\tfield:")) && (end = strchr(at, ';'));
         at = end) {
        const char *name = end[-1] == ']' ? memrchr(at, '[', (size_t)(end - at)) : end;
        int length = 0;
        for (; name && name > at && !strchr(" *:", name[-1]); name--)
            length++;
        if (length && !string_starts_with(name, "common_") && !string_starts_with(name, "__"))
            buffer_format(&names, "%s%.*s", names.count ? ", " : "", length, name);
    }
    return buffer_string(&names);
}

void event_catalog_each_tracepoint(EventVisitor visitor)
{
    AUTO(tracefs_events_deinit) TracefsEvents found = {};
    error_destroy(tracefs_find("*", "*", &found));
    vector_each(event, &found) {
        AUTO_FREE char *fields = field_names(event->format);
        visitor.visit(visitor.context,
                      &(EventEntry){event->name,
                                    nullptr,
                                    fields,
                                    KIND_TRACEPOINT,
                                    {.type = PERF_TYPE_TRACEPOINT, .config = event->id}});
    }
}

static void consider(void *spelling, const EventEntry *entry)
{
    spelling_consider(spelling, entry->name);
    if (entry->alias)
        spelling_consider(spelling, entry->alias);
}

char *event_catalog_suggest(const char *pmu_directory, const char *misspelt)
{
    Spelling spelling = {.word = misspelt};
    EventVisitor visitor = {consider, &spelling};
    if (!strchr(misspelt, ':'))
        event_catalog_each(pmu_directory, visitor);
    if (!spelling.nearest.count)
        event_catalog_each_tracepoint(visitor);
    return spelling_finish(&spelling);
}
