/* A sample whose stack has been unwound but not yet named. It holds no stack memory. */
#pragma once

#include "event/event.h"
#include "profile/profile.h"
#include "unwind/code_map.h"

typedef struct Trace {
    Sample sample; /* without its stack and its thread */
    uint32_t pid, tid;
    char thread_name[THREAD_NAME_SIZE];
    uint32_t depth;
    Site *const *sites; /* innermost first; the array is borrowed, and the sites last */
} Trace;

typedef struct TraceSink {
    void (*accept)(void *context, const Trace *trace);
    void *context;
} TraceSink;
