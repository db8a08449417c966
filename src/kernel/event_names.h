/* The events that have the same name on every machine. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>

/* A hardware, software or cache event, or a raw one such as r1a8. Sets its type and config. */
bool event_names_find(const char *name, struct perf_event_attr *attr);

/* The other way round, as a new string, with modifiers. */
char *event_names_describe(const struct perf_event_attr *attr);
