/* The one stream of what happened. Live capture and recorded files both produce it.
 * An event borrows its strings and bytes from whoever made it. */
#pragma once

#include "base/arena.h"
#include "event/thread_clock.h"
#include "event/wait.h"
#include "unwind/stack_copy.h"

typedef enum EventKind {
    EVENT_SAMPLE,
    EVENT_MAPPING,
    EVENT_DATA_MAPPING,
    EVENT_SCRIPT_FRAMES, /* read from outside: a `sample` with just a stack of script/record.h */
    EVENT_NAME,
    EVENT_FORK,
    EVENT_THREAD_TIMES,
    EVENT_EXIT,           /* this and those above are about one task */
    EVENT_KERNEL_CODE,    /* a mapping in the kernel, whose path is its one symbol */
    EVENT_KERNEL_MAPPING, /* of the kernel itself or a module */
    EVENT_USER_FRAMES, /* for earlier samples: a `sample` with just its callchain, and a cookie as
                          id */
    EVENT_LOST,
    EVENT_THROTTLE,
} EventKind;

/* Where a sample has its user frames. */
typedef enum StackSource {
    STACK_FROM_NOWHERE,
    STACK_FROM_COPY,
    STACK_FROM_CALLCHAIN,
    STACK_FROM_BRANCHES,
} StackSource;

/* Each is 0 if it was not recorded. */
typedef struct MemoryAccess {
    uint64_t address, physical_address, weight, source;
    uint8_t size;
    bool is_passing; /* see resolve/stalls.h */
} MemoryAccess;

typedef struct SampleEvent {
    uint64_t ip, period;
    uint64_t source_id; /* of the kernel's event that took it */
    uint32_t cpu;
    uint16_t event_index;
    bool in_kernel;
    bool is_32_bit;
    bool is_derived;      /* see SAMPLE_DERIVED */
    uint8_t stack_source; /* a StackSource */
    Bytes callchain;      /* 64-bit addresses among perf's context markers */
    Bytes branches;       /* struct perf_branch_entry, newest first */
    Bytes raw;            /* a tracepoint's record */
    Bytes counts;         /* what it read from its group */
    MemoryAccess access;
    uint64_t register_mask;
    Bytes registers;
    StackCopy stack;
    const Wait *wait;      /* null for a thread that is running */
    const char *call_name; /* for a system call, which `raw` then holds; it outlasts the event */
} SampleEvent;

typedef struct MappingEvent {
    uint64_t start, end, file_offset;
    uint64_t device, inode, generation; /* each 0 if not known */
    Bytes build_id;
    const char *path;
    bool is_shared;
} MappingEvent;

typedef struct Event {
    EventKind kind;
    uint32_t pid, tid;
    bool is_summary; /* a count of losses that repeats those told before */
    uint64_t time_ns;
    union {
        SampleEvent sample;
        MappingEvent mapping;
        struct {
            char text[THREAD_NAME_SIZE];
            bool is_exec;
        } name;
        struct {
            uint32_t pid, tid;
            bool shares_nothing; /* the child was there already, and its mappings follow */
        } parent;
        uint64_t lost_count;
        const ThreadClock *times;
    };
} Event;

typedef struct EventSink {
    void (*accept)(void *context, const Event *event);
    void *context;
} EventSink;

static inline void event_sink_send(EventSink sink, const Event *event)
{
    sink.accept(sink.context, event);
}

/* A copy that borrows only from the arena. */
Event *event_copy(const Event *event, Arena *arena);
