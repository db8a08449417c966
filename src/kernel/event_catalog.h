/* Every event that has a name on this machine, whether or not it can be opened. */
#pragma once

#include "kernel/event_names.h"

/* Kind by kind, without the tracepoints. */
void event_catalog_each(const char *pmu_directory, EventVisitor visitor);

/* Each is described by its fields. */
void event_catalog_each_tracepoint(EventVisitor visitor);

/* "Did you mean ...?" as a new string, or null. A colon makes it a tracepoint's name. */
char *event_catalog_suggest(const char *pmu_directory, const char *misspelt);
