/* Frames that were read after their sample, from a thread that had run on meanwhile.
 *
 * The copied stack cannot name a script's functions, but it can confirm them: each native frame of
 * the interpreter's loop holds the address of the frame that it runs, and a pointer into that
 * frame's bytecode. So all reads are kept, as a tree, and a sample takes the latest that its stack
 * confirms. To go by the one read after it would lose just the functions that are quick. */
#pragma once

#include "base/intern.h"
#include "event/event.h"
#include "resolve/script_places.h"

typedef struct CallKey {
    uint64_t address, anchor;
    const LoadedCode *code;
    uint32_t caller;
    uint32_t caller_offset : 31, ends_run : 1;
} CallKey;

typedef struct CallNews {
    uint64_t read_ns;
    uint32_t offset;
    uint32_t previous_at_address;
} CallNews;

/* Of one process. A zeroed one is empty. */
typedef struct ScriptHistory {
    INTERNED(CallKey) calls;
    VECTOR(CallNews) news; /* by call */
    Map by_address;        /* the newest call there */
    Map latest,
        latest_new; /* by thread: what it was last seen running, and last for the first time */
} ScriptHistory;

void script_history_deinit(ScriptHistory *history);

void script_history_add(ScriptHistory *history, const Event *event, const Reading *reading);

typedef enum Recall {
    RECALL_NOTHING,
    RECALL_CONFIRMED,
    RECALL_CALLERS, /* confirmed, except that the innermost loops are left without frames */
    RECALL_NEARBY,  /* the thread's stack at a moment close by, which nothing contradicts */
} Recall;

/* Gives placed frames for a sample. */
Recall script_history_recall(const ScriptHistory *history, const Event *event,
                             const NativeStack *stack, bool may_use_nearby, ReadFrames *frames);
