/* A sample whose stack has been unwound but not yet named. It holds no stack memory. */
#pragma once

#include "event/tracepoint.h"
#include "profile/profile.h"
#include "unwind/code_map.h"

typedef struct TracedBranch {
    Site *from, *to;
    uint16_t cycles, flags;
} TracedBranch;

/* The arrays and the sites are borrowed. */
typedef struct Trace {
    Sample sample; /* without its stack and its thread */
    uint32_t pid, tid;
    char thread_name[THREAD_NAME_SIZE];
    uint32_t depth, field_count, branch_count;
    Site *const *sites; /* innermost first */
    const FieldValue *fields;
    const TracedBranch *branches; /* newest first */
    Binary *data_binary;          /* if it accessed static data */
    uint64_t data_elf_address;
    const char *call_name; /* see SampleEvent */
    Bytes call;
    const Wait *wait;         /* null for a thread that was running */
    const ThreadClock *times; /* if this is no sample, but the end of its thread */
} Trace;

/* Makes it borrow only from the arena, and gives its size. */
size_t trace_move_to(Trace *trace, Arena *arena);

typedef struct TraceSink {
    void (*accept)(void *context, const Trace *trace);
    void *context;
} TraceSink;
