/* The events that have the same name on every machine, and how any list of events is handed out. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* A type that no kernel has: these come from the clock and from getrusage. */
constexpr uint32_t EVENT_TYPE_TOOL = UINT32_MAX;
typedef enum ToolEvent { TOOL_ELAPSED, TOOL_USER, TOOL_SYSTEM, TOOL_PEAK_MEMORY } ToolEvent;

typedef enum EventListKind {
    KIND_HARDWARE,
    KIND_CACHE,
    KIND_SOFTWARE,
    KIND_TOOL,
    KIND_PMU,
    KIND_VENDOR,
    KIND_TRACEPOINT,
    KIND_METRIC,
} EventListKind;

/* It lasts for one visit. */
typedef struct EventEntry {
    const char *name, *alias; /* the alias may be null */
    const char *description;
    EventListKind kind;
    struct perf_event_attr attr;
} EventEntry;

typedef struct EventVisitor {
    void (*visit)(void *context, const EventEntry *entry);
    void *context;
} EventVisitor;

/* A hardware, software, cache or tool event, or a raw one such as r1a8. Sets its type and config.
 */
bool event_names_find(const char *name, struct perf_event_attr *attr);

/* The other way round, as a new string, with modifiers. */
char *event_names_describe(const struct perf_event_attr *attr);

void event_names_each(EventVisitor visitor);
